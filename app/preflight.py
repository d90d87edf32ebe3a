"""Finding a bad setting at the start or at a reload, and not in the request that first needs it."""

import os

from app.agents.config import RetentionSettings
from app.answers.config import ModelSettings
from app.archives.members import Settings as ArchiveLimits
from app.config import settings
from app.files.config import FileSettings
from app.snapshots.settings import Limits as SnapshotLimits
from app.web.pacing import Patience
from sandboxd.host import from_environment


def check_settings() -> None:
    settings().check_storage_root(os.getuid())
    from_environment(ArchiveLimits)
    from_environment(FileSettings)
    from_environment(ModelSettings)
    from_environment(Patience)
    from_environment(RetentionSettings)
    from_environment(SnapshotLimits)
