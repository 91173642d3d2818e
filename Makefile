export PATH := $(CURDIR)/.venv/bin:$(CURDIR)/.venv/s3/bin:$(CURDIR)/.venv/geckodriver/bin:$(PATH)
# Without stored bytecode, each of the many processes that tests and benchmarks start would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

# ARGS may choose tests that only one of several pytest runs has. The others then end with this status.
NONE_CHOSEN = [ $$? = 5 ]

.PHONY: demo test test-quick test-engines test-clusters faults bench lock

demo:
	@scripts/prepare --demo
	@scripts/with-engine diva demo $(ARGS)

test:
	@scripts/prepare --tests
	.venv/bin/ruff format --check
	.venv/bin/ruff check
	.venv/bin/mypy
	.venv/bin/lint-imports
	scripts/with-engine pytest -m "not long" --numprocesses 3 --dist loadfile --no-loadscope-reorder $(ARGS)

test-quick:
	@scripts/prepare --python-only
	pytest --quick --numprocesses 2 $(ARGS)

test-engines:
	@scripts/prepare --engines
	scripts/with-engine pytest -m "engines or long" $(ARGS) || $(NONE_CHOSEN)
	scripts/with-current-engine docker pytest -m "engines and not own_engine" $(ARGS) || $(NONE_CHOSEN)
	scripts/with-current-engine podman pytest -m "engines and not own_engine" $(ARGS) || $(NONE_CHOSEN)

BACKENDS = apptainer slurm kubernetes

# Docker is there only to give the scores that the others must equal.
test-clusters:
	@scripts/prepare --tests
	for backend in $(BACKENDS); do \
		scripts/with-engine scripts/with-$$backend pytest tests/backends/contract tests/backends/cluster \
			tests/backends/$$backend $(ARGS) || $(NONE_CHOSEN) || exit; \
	done

faults:
	@scripts/prepare --tests
	FAULT_ROUNDS=8 scripts/with-engine pytest tests/worker/test_faults.py $(ARGS)

bench:
	@scripts/prepare
	@scripts/with-engine python -m benchmarks $(ARGS)

lock:
	scripts/lock
