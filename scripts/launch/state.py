"""The state directory of `paddock up`, and the account that owns it."""

import fcntl
import os
import pwd
import stat
import tempfile
from dataclasses import dataclass
from pathlib import Path

from sandboxd.host import ConfigurationError


@dataclass(frozen=True)
class ServiceAccount:
    uid: int
    gid: int
    groups: list[int]
    home: Path

    @classmethod
    def invoking(cls) -> "ServiceAccount":
        """Under sudo, the user who ran it."""
        if os.getuid() == 0 and (uid := int(os.environ.get("SUDO_UID", 0))):
            user = pwd.getpwuid(uid)
            return cls(
                uid, user.pw_gid, os.getgrouplist(user.pw_name, user.pw_gid), Path(user.pw_dir)
            )
        return cls(os.getuid(), os.getgid(), os.getgroups(), Path.home())

    def make_folder(self, path: Path) -> None:
        for folder in reversed([path, *path.parents]):
            if not folder.exists():
                folder.mkdir(0o700)
                os.chown(folder, self.uid, self.gid)


def claim(state_dir: Path, account: ServiceAccount) -> None:
    """Make the directory, close it to others, and hold it until this process ends."""
    try:
        account.make_folder(state_dir)
        if state_dir.stat().st_uid != account.uid or state_dir.stat().st_mode & stat.S_ISVTX:
            raise ConfigurationError(f"{state_dir} is shared or another account's. Name a new one.")
        state_dir.chmod(0o700)
        account.make_folder(state_dir / "run")
        fcntl.flock(os.open(state_dir, os.O_DIRECTORY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise ConfigurationError(f"Paddock is already running from {state_dir}.") from None
    except OSError as error:
        raise ConfigurationError(f"{state_dir} cannot be used: {error.strerror}.") from error


def write_private(file: Path, text: str) -> None:
    """Mode 0600, owned like its folder, and never seen half written."""
    with tempfile.NamedTemporaryFile("w", dir=file.parent, delete=False) as draft:
        draft.write(text)
        owner = file.parent.stat()
        os.fchown(draft.fileno(), owner.st_uid, -1)
    os.replace(draft.name, file)
