import threading

from diva_platform.runs.admission import Admission
from tests.fixtures.server import eventually


def test_runs_wait_for_room_and_enter_by_priority():
    admission, entered = Admission(cpus=2, memory_bytes=100), []

    def run(name, priority):
        with admission.admit(1, 60, priority):
            entered.append(name)

    threads = [threading.Thread(target=run, args=order) for order in [("batch", 9), ("call", 1)]]
    with admission.admit(1, 60, 5):
        for thread in threads:
            thread.start()
        eventually(lambda: len(admission._waiting) == 2)
        assert entered == []
    for thread in threads:
        thread.join()
    assert entered == ["call", "batch"]
