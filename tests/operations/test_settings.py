"""A bad setting stops the start, and its message says what to put there."""

import pytest

from app.agents.config import RetentionSettings
from app.answers.config import ModelSettings
from app.config import Settings
from app.files.config import FileSettings
from app.monitoring.views import Settings as MetricsSettings
from sandboxd.config import Config
from sandboxd.host import ConfigurationError, from_environment

pytestmark = pytest.mark.one_database


@pytest.mark.parametrize(
    ("kind", "name", "value", "takes"),
    [
        (Config, "PADDOCK_MIN_FREE_MB", "1G", "a whole number, at least 0"),
        (Config, "PADDOCK_MIN_FREE_MB", "-1", "a whole number, at least 0"),
        (Config, "PADDOCK_GIT_SECONDS", "121", "a whole number, above 0, at most 120"),
        (Settings, "WORKSPACE_ISOLATION", "Native", "one of container, native"),
        (FileSettings, "PADDOCK_SCAN_SECONDS", "soon", "a number, above 0"),
        (RetentionSettings, "PADDOCK_RUN_DAYS", "0", "a whole number, at least 1, at most 36500"),
        (ModelSettings, "PADDOCK_MODEL_URL", "host:80", "a URL that begins http:// or https://"),
        (MetricsSettings, "PADDOCK_METRICS_TOKEN", "secret", "text, at least 16 characters"),
        (Config, "WORKSPACE_STORAGE_ROOT", "", "set"),
    ],
)
def test_the_message_names_the_setting_and_what_it_takes(monkeypatch, kind, name, value, takes):
    monkeypatch.setenv("WORKSPACE_STORAGE_ROOT", "/unused")
    monkeypatch.setenv(name, value)
    with pytest.raises(ConfigurationError) as raised:
        from_environment(kind)
    assert str(raised.value) == f"{name} must be {takes}."


@pytest.mark.parametrize(
    "name",
    [
        "PADDOCK_SCAN_SECONDS",
        "PADDOCK_ARCHIVE_MAX_BYTES",
        "PADDOCK_SNAPSHOT_DAYS",
        "PADDOCK_MODEL_TIMEOUT",
    ],
)
def test_a_features_bad_setting_stops_the_start(own_stack, name):
    with pytest.raises(RuntimeError, match=name) as raised:
        own_stack(**{name: "4G"})
    assert "Traceback" not in str(raised.value)
