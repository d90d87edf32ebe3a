import pytest

from app.snapshots.settings import limits


@pytest.fixture
def limit(monkeypatch):
    """Sets PADDOCK_SNAPSHOT… for the services that this process calls."""

    def change(**given):
        for name, value in given.items():
            monkeypatch.setenv(name, str(value))
        limits.cache_clear()
        limits()

    yield change
    monkeypatch.undo()
    limits.cache_clear()
