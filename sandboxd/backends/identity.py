"""Who a command finds itself to be, in either backend."""

from sandboxd.admission import Account

USER = "paddock"

ENVIRONMENT = {
    "USER": USER,
    "LOGNAME": USER,
    "SHELL": "/bin/sh",
    "LANG": "C.UTF-8",
    "TMPDIR": "/tmp",
    # As uid 0, tar would try to give files to the archive's owners, and fail.
    "TAR_OPTIONS": "--no-same-owner",
}

# `git commit` needs an author, and an attached repository may have another owner.
_GITCONFIG = """\
[user]
name = Paddock agent
email = agent@paddock.invalid
[init]
defaultBranch = main
[safe]
directory = *
"""


def etc_files(account: Account, home: str) -> dict[str, str]:
    return {
        "/etc/passwd": f"{USER}:x:{account.uid}:{account.gid}::{home}:/bin/sh\n",
        "/etc/group": f"{USER}:x:{account.gid}:\n",
        "/etc/gitconfig": _GITCONFIG,
    }
