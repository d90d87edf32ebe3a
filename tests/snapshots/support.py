import os
import stat
import subprocess
import time

from app.auth.caller import operator
from app.workspaces import registry
from scripts.lab.processes import wait_for
from tests.support.api import ok


def take(ws, **body):
    return ok(ws.post("snapshots", json=body), 201)["snapshot_id"]


def restore(ws, snapshot, **body):
    return ok(ws.post(f"snapshots/{snapshot}/restore", json=body))


def listed(ws, **query):
    return ok(ws.get("snapshots", params=query))["items"]


def changes(ws, snapshot, **query):
    page = ok(ws.get(f"snapshots/{snapshot}/changes", params=query))
    assert not page["truncated"]
    return {item["path"]: item for item in page["items"]}


def let_the_interval_pass():
    """Where PADDOCK_SNAPSHOT_INTERVAL is 1."""
    due = time.time() + 1.05
    wait_for(lambda: time.time() > due)


def reasons(answer):
    return {item["path"]: item["reason"] for item in answer["skipped"]}


def store_of(ws):
    return ws.api.stack.storage / ".snapshots" / ws.id


def stored_bytes(ws):
    return sum(path.stat().st_size for path in store_of(ws).glob("objects/pack/*"))


def served(ws):
    """The workspace as the services take it, for calls from this process."""
    ws.api.stack.activate()
    return registry.lookup(operator(ws.api.tenant_id), ws.id)


def picture(root):
    """Every name under a folder, with its type, mode and content."""
    found = {}
    for parent, folders, others in os.walk(root):
        for path in (os.path.join(parent, name) for name in folders + others):
            mode, content = os.lstat(path).st_mode, None
            if stat.S_ISLNK(mode):
                content = os.readlink(path)
            elif stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    content = file.read()
            found[os.path.relpath(path, root)] = (stat.filemode(mode), content)
    return found


def git(folder, *arguments, **options):
    done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, **options)
    assert done.returncode == 0, done
    return done.stdout.decode()
