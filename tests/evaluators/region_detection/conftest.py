import pytest


@pytest.fixture(autouse=True)
def one_process(monkeypatch):
    """Starting processes would take longer than scoring these pages."""
    monkeypatch.setattr("diva_evaluators.parallel._usable_cores", lambda: 1)
