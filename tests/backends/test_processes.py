import pytest

from diva_platform.backends.process import ProcessBackend
from tests.backends.programs import code_of, program, settings_in


@pytest.mark.parametrize(
    ("script", "options", "code"),
    [
        ("import diva_methods, diva_evaluators, os; assert 'DIVA_TOKEN' not in os.environ", {}, None),
        ("raise SystemExit(2)", {}, "exit-status"),
        ("import time; time.sleep(100)", {"timeout_seconds": 0.3}, "timeout"),
        ("open('file', 'w').write('x' * 2000)", {"output_bytes": 1000}, "output-too-large"),
    ],
)
def test_a_process_is_held_to_its_limits(tmp_path, monkeypatch, script, options, code):
    monkeypatch.setenv("DIVA_TOKEN", "secret")
    with ProcessBackend(settings_in(tmp_path)).workspace("run") as workspace:
        assert code_of(workspace.run(program("", "python3", "-c", script, **options), lambda: False)) == code
    assert not list(tmp_path.glob("scratch/*/*"))


def test_a_process_can_be_cancelled(tmp_path):
    with ProcessBackend(settings_in(tmp_path)).workspace("run") as workspace:
        outcome = workspace.run(program("", "python3", "-c", "import time; time.sleep(100)"), lambda: True)
    assert (outcome.cancelled, outcome.failure, outcome.exit_status) == (True, None, 137)
