"""What every container is made with. No message can add to it."""

import csv
import io
import json
import os

from sandboxd import paths
from sandboxd.admission import Site
from sandboxd.backends import identity, syscalls

LABEL = "paddock.installation"
MEMORY_BYTES = 512 * 2**20
PROCESSES = 64
_IOPRIO_WHO_PGRP = 2

FIXED = (
    *("--pull=never", "--read-only", "--network=none", "--ipc=private", "--hostname=paddock"),
    *("--cap-drop=ALL", "--security-opt=no-new-privileges", "--ulimit=core=0"),
    *("--cpus=1", f"--memory={MEMORY_BYTES}", f"--memory-swap={MEMORY_BYTES}"),
    *(f"--pids-limit={PROCESSES}", "--shm-size=64m", "--oom-score-adj=500"),
    *("--init=false", "--no-healthcheck", "--log-driver=none", "--entrypoint=sh"),
    "--sysctl=net.ipv4.tcp_max_tw_buckets=0",  # A closed connection keeps no port.
)

# The scripts below use only what POSIX sh has built in, and in a session also `setsid`.
# $1 numbers the shell's FIFOs and $2 its terminal. Its input is a pipe without a name, which
# sandboxd opens through /proc: reopening a FIFO as /dev/stdin would wait for a writer.
_RUN = f"""
at={paths.CONTAINER_LINK}/$1
start() {{ read -r pid _ </proc/self/stat; echo "$pid" >&4; exec sh "$at.command" 4>&- 9<&-; }}
if [ -z "$2" ]; then
  : | start >"$at.stdout" 2>"$at.stderr"
else
  exec 5<>"/dev/pts/$2"
  (start) <&5 >&5 2>&5 5<&-
fi
"""

# `jobs` reaps without a fork, which the limit on processes could refuse. The trap outlives a
# command's `kill -INT 0`.
_ONE_SHOT = f"""
trap : INT
run() {{ {_RUN} }}
while read -r number <&9; do
  {{
    run "$number"; code=$?
    while kill -9 -1; do jobs; done
    echo "$code" >&4
  }} 4>"{paths.CONTAINER_LINK}/$number.status"
  for kind in shm sem msg; do
    {{ read -r _; ! read -r _; }} <"/proc/sysvipc/$kind" || exit
  done
done
"""

# `&` would leave SIGINT ignored for good; the second setsid forks instead. Pid 1 only waits, and
# so reaps orphans, and starts the loop again if a command kills it.
_LASTING = f"""
until (
  while read -r number terminal <&9; do
    setsid setsid sh -c "$1" sh "$number" "$terminal" 4>"{paths.CONTAINER_LINK}/$number.status"
  done
  exit 0
); do :; done
"""


def first_process(lasting: bool) -> list[str]:
    """Arguments for `sh`. It ends when sandboxd closes the control FIFO."""
    opening = f"exec 9<{paths.CONTAINER_LINK}/control >/dev/null 2>&1"
    if lasting:
        return ["-c", opening + _LASTING, "sh", f"trap : HUP INT QUIT TERM; {_RUN} echo $? >&4"]
    return ["-c", opening + _ONE_SHOT]


def options(site: Site, folder: str) -> list[str]:
    """`folder` holds this container's FIFOs and the files that it has in place of the image's."""
    account, target = site.account, site.policy.container_target
    scratch = f"rw,exec,nosuid,nodev,size=64m,nr_inodes=65536,uid={account.uid},gid={account.gid}"
    writable = site.policy.mount_mode != "ro"
    return [
        *FIXED,
        f"--user={account.uid}:{account.gid}",
        *(f"--group-add={group}" for group in account.groups),
        f"--workdir={target}",
        f"--security-opt=seccomp={folder}/seccomp.json",
        *(f"--tmpfs={path}:{scratch}" for path in ("/tmp", paths.HOME)),
        *(f"--env={k}={v}" for k, v in (identity.ENVIRONMENT | {"HOME": paths.HOME}).items()),
        _bind(folder, paths.CONTAINER_LINK, writable=False),
        *(_bind(folder + path, path, False) for path in identity.etc_files(account, paths.HOME)),
        *(_bind(part.path, site.inside(part, target), writable) for part in site.visible),
    ]


def _bind(source: str, target: str, writable: bool) -> str:
    # Docker reads this as CSV, so with every field quoted no character of a path is an option.
    fields = ["type=bind", f"source={source}", f"target={target}"] + ["readonly"] * (not writable)
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="").writerow(fields)
    return f"--mount={text.getvalue()}"


def seccomp_profile(uid: int) -> str:
    """The native cell's rules. Docker's own would allow set-id files and changes to pid 1."""
    denials = [
        # Newer versions of runc need openat2 after they have loaded the filter.
        *(denial for denial in syscalls.denials() if denial.name != "openat2" or uid == 0),
        syscalls.Denial("ptrace", (syscalls.int_is(1, 1),)),
        syscalls.Denial("process_vm_writev", (syscalls.int_is(0, 1),)),
        # A one-shot command shares pid 1's process group.
        syscalls.Denial("setpriority", (syscalls.int_is(0, os.PRIO_PGRP),)),
        syscalls.Denial("ioprio_set", (syscalls.int_is(0, _IOPRIO_WHO_PGRP),)),
    ]
    rules = [
        {
            "names": [name],
            "action": "SCMP_ACT_ERRNO",
            "errnoRet": code,
            "args": [
                {"index": index, "op": f"SCMP_CMP_{op}", "value": value, "valueTwo": second}
                for index, op, value, second in conditions
            ],
        }
        for name, conditions, code in denials
    ]
    return json.dumps({"defaultAction": "SCMP_ACT_ALLOW", "syscalls": rules})
