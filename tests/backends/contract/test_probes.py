from diva_platform.backends.probes import Probes


def test_the_probes_find_that_every_limit_holds(backend, tmp_path):
    findings = Probes(backend, backend.build_bundled("methods", print).id).findings(tmp_path)
    statuses = {finding.check: finding.status for finding in findings}
    limits = ["memory-limit", "cpu-limit", "process-limit", "write-limit"]
    assert statuses == dict.fromkeys(["sandbox", "network", *limits, "exit-status", "disk-reserve"], "ok")
    assert set(backend.remedies) == {*statuses, "fault"}
