export PATH := $(CURDIR)/.venv/bin:$(CURDIR)/.venv/s3/bin:$(PATH)

.PHONY: demo test bench lock

demo:
	@scripts/prepare
	@scripts/with-engine diva demo $(ARGS)

test:
	@scripts/prepare --tests
	.venv/bin/ruff format --check
	.venv/bin/ruff check
	.venv/bin/mypy
	.venv/bin/lint-imports
	scripts/with-engine pytest $(ARGS)

bench:
	@scripts/prepare
	@scripts/with-engine python -m benchmarks $(ARGS)

lock:
	scripts/lock
