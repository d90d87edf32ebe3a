"""Handing new settings to a running gunicorn.

systemd reads a unit's environment files afresh for its reload command, but cannot change the
environment of the running master. So the command leaves its own in the unit's private folder.
"""

import json
import os
from pathlib import Path

from app.config import settings
from sandboxd.host import SETTING_PREFIXES


def _offer() -> Path:
    return Path(os.environ["RUNTIME_DIRECTORY"], "offered-settings.json")


def offer_settings() -> Path:
    """Returns a file that is gone once the master has taken them."""
    _offer().write_text(json.dumps({name: os.environ[name] for name in _setting_names()}))
    return _offer()


def adopt_offered_settings() -> None:
    if "RUNTIME_DIRECTORY" not in os.environ or not _offer().exists():
        return
    for name in _setting_names():
        del os.environ[name]
    os.environ.update(json.loads(_offer().read_text()))
    settings.cache_clear()
    _offer().unlink()


def _setting_names() -> list[str]:
    return [name for name in os.environ if name.startswith(SETTING_PREFIXES)]
