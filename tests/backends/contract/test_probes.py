from diva_platform.backends.probes import Probes, base_image_id
from diva_platform.settings import Settings


def test_the_probes_find_that_every_limit_holds(backend, tmp_path):
    findings = list(Probes(backend, base_image_id(backend, Settings.from_environment())).findings(tmp_path))
    assert [finding for finding in findings if finding.status != "ok"] == []
    checks = [finding.check for finding in findings]
    limits = ["memory-limit", "time-limit", "cpu-limit", "process-limit", "write-limit"]
    disks = ["disk-reserve"] if backend.disks() else []
    assert checks == ["sandbox", "network", *limits, "exit-status", *disks]
    assert set(backend.remedies) == {*checks, "fault"}
