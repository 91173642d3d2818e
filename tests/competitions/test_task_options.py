"""A bundled evaluator's options are read when a task is added, and not only when the first entry is scored."""

from diva_platform.catalog import bundled_methods

TASK = {
    "kind": "task",
    "name": "lenient",
    "arguments": "in.png out.txt",
    "inputs": {"image": "in.png"},
    "outputs": {"text": "out.txt"},
    "evaluator": "text-recognition",
    "wiring": {"truth": "dataset.truth", "prediction": "method.text"},
    "rank": {"metric": "cer", "better": "lower"},
}


def test_faulty_rules_are_refused_with_their_task(platform, monkeypatch):
    monkeypatch.setattr(platform.machine.backend, "is_available", lambda: False)
    bundled_methods.register(platform.machine, lambda _: None)

    def add(rules):
        return platform.organizer.request(
            "POST", "tasks", json={"manifest": TASK | {"options": {"equivalents": rules}}}
        )

    refused = add("v -> u")
    assert refused.status_code == 422 and "is not a rule" in refused.text
    assert add("v = u").json()["version"] == 1
