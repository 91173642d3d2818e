"""Each way in which a program fails, in a real sandbox."""

import pytest

from diva_platform.backends.watching import MAX_LOG_BYTES
from diva_platform.errors import PlatformFault, RunFailed
from tests.backends.programs import MEGABYTE, code_of, program

HOG = "dd if=/dev/zero of=/dev/null bs=200M count=1"
ENDLESS = "while :; do head -c 1000000 /dev/zero; done"


@pytest.mark.parametrize(
    ("script", "options", "code"),
    [
        ("exit 3", {}, "exit-status"),
        ("exit 127", {}, "exit-status"),
        ("exit 137", {}, "exit-status"),
        ("kill -9 $$", {}, "exit-status"),
        ("trap '' TERM; sleep 100", {"timeout_seconds": 0.5}, "timeout"),
        (f"exec {HOG}", {"memory_bytes": 32 * MEGABYTE}, "out-of-memory"),
        (f"{HOG}; sleep 0.2; exit 0", {"memory_bytes": 32 * MEGABYTE}, "out-of-memory"),
        (f"{ENDLESS} > $0", {}, "output-too-large"),
        (f"{ENDLESS} > /tmp/file", {}, "output-too-large"),
        ("head -c 6000000 /dev/zero > /elsewhere", {}, "output-too-large"),
        ("truncate -s 100M $0", {}, "output-too-large"),
        ("truncate -s 100G $0", {}, "output-too-large"),
        ("cd /diva/output; mkdir -p $(seq -s / 1000)", {}, "output-too-large"),
        (f"head -c {5 * MEGABYTE - 1000} /dev/zero > $0", {}, None),
    ],
)
def test_a_failure_gets_its_code(shell, script, options, code):
    assert code_of(shell(script, **options)) == code


@pytest.mark.parametrize(
    ("script", "code", "words"),
    [
        ("touch /diva/output/other.txt", "missing-output", "other.txt"),
        ("ln -s /etc/passwd $0", "invalid-output", "a link"),
        ("mkfifo $0", "invalid-output", "a special file"),
        ("mkdir $0", "invalid-output", "a folder"),
    ],
)
def test_an_output_must_be_a_regular_file(shell, workspace, script, code, words):
    assert shell(script).failure is None
    with pytest.raises(RunFailed, match=words) as raised:
        workspace.collect_file("out.txt")
    assert raised.value.code == code


def test_links_in_or_to_an_output_folder_are_not_followed(shell, workspace):
    kept, replaced = workspace.output_path("kept", folder=True), workspace.output_path("replaced", folder=True)
    shell("cd $1; mkdir a; touch a/b; ln -s /etc etc; ln -s /etc/passwd .; rmdir $2; ln -s /etc $2", kept, replaced)
    assert list(workspace.collect_folder("kept")) == ["a/b"]
    with pytest.raises(RunFailed, match="a link"):
        workspace.collect_folder("replaced")
    with pytest.raises(RunFailed, match="a link"):
        workspace.collect_file("replaced/passwd")


@pytest.mark.parametrize(
    ("image", "words"),
    [
        ({}, "on PATH"),
        ({"files": {"go": "#!/bin/sh\r\ntrue\r\n"}}, "CRLF"),
        ({"files": {"go": ("#!/bin/sh\n", 0o644)}}, "chmod"),
        ({"files": {"go": "#!/bin/sh\n"}, "user": "stranger"}, "stranger"),
        ({"workdir": "/etc/passwd"}, "not a directory"),
    ],
)
def test_a_program_that_cannot_start_is_told_why(workspace, make_image, image, words):
    outcome = workspace.run(program(make_image(**image), "go"), lambda: False)
    assert code_of(outcome) == "cannot-start"
    assert words in outcome.failure.message


def test_forking_meets_the_process_limit(shell, backend_name):
    outcome = shell("for n in $(seq 200); do sleep 50 & echo started; done; wait", processes=20)
    if backend_name == "kubernetes":
        # A pod can have no limit of its own that refuses a fork.
        assert code_of(outcome) == "exit-status" and "limit of 20 processes" in outcome.failure.message
        return
    assert b"can't fork" in outcome.log
    assert 15 < outcome.log.count(b"started") < 20


@pytest.mark.parametrize("flood", ["seq 30000", "head -c 9000000 /dev/zero | tr '\\0' x"])
def test_a_flooded_log_keeps_its_end(shell, flood):
    log = shell(f"echo first; {flood}; echo last").log
    assert log.startswith(b"[The log is cut") and log.endswith(b"last\n")
    assert b"first" not in log and len(log) <= MAX_LOG_BYTES


def test_a_progress_bar_leaves_its_last_state(shell):
    log = shell(r"echo first; seq -s $(printf '\r') 100000; printf 'last\r\n'").log
    assert log == b"first\n100000\nlast\r\n"


def test_a_cancelled_run_stops_and_reports_its_memory(shell, workspace):
    script = "head -c 20000000 /dev/zero > /dev/shm/held; sleep 0.5; touch $0; sleep 100"
    outcome = shell(script, cancelled=lambda: bool(workspace.written_files()))
    assert (outcome.cancelled, outcome.failure, outcome.exit_status) == (True, None, 137)
    assert 20e6 < outcome.peak_memory_bytes < 60e6


def test_a_vanished_image_is_the_platforms_fault(shell):
    with pytest.raises(PlatformFault):
        shell("true", image="sha256:" + "0" * 64)


def test_a_full_disk_is_the_platforms_fault(make_backend, busybox):
    with (
        make_backend(min_free_mb=2**40).workspace("run") as workspace,
        pytest.raises(PlatformFault, match="nearly full"),
    ):
        workspace.run(program(busybox, "true"), lambda: False)
