"""paddock up"""

import json
import os
import signal
import socket
import subprocess
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import click

from sandboxd.host import SETTING_PREFIXES
from scripts.launch import state, tour
from scripts.launch.children import children
from scripts.launch.supervisor import Child, Supervisor
from scripts.terminal import default_state_dir


@click.command()
@click.option(
    "--state-dir",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="Where everything is kept.  [default: ~/.local/state/paddock]",
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8700, show_default=True, help="0 picks one."
)
def command(state_dir: Path | None, port: int) -> None:
    """Run the whole service on loopback, until Ctrl-C."""
    account = state.ServiceAccount.invoking()
    state_dir = state_dir or default_state_dir(account.home).resolve()
    state.claim(state_dir, account)
    try:
        # Ours, not gunicorn's: the port stays open while the API restarts.
        listener = socket.create_server(("127.0.0.1", port), backlog=2048)
    except OSError as error:
        raise click.ClickException(
            f"Port {port} is taken or closed. Pass another --port."
        ) from error
    port = listener.getsockname()[1]
    env_file = state_dir / "env"
    env_file.unlink(missing_ok=True)  # Scripts wait for it as the sign that the service answers.
    environment = _environment(state_dir, account)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)

    # As systemd gives one: a gunicorn that is killed cannot clear its own files from memory.
    runtime = tempfile.TemporaryDirectory(prefix="paddock-", dir="/dev/shm")
    os.chown(runtime.name, account.uid, account.gid)
    environment["RUNTIME_DIRECTORY"] = runtime.name

    with runtime, suppress(KeyboardInterrupt), closing(Supervisor()) as supervisor:
        setup = Child("set-up", ["-m", "scripts.launch.first_run"], environment, account)
        setup.start(stdout=subprocess.PIPE)
        printed, _ = setup.process.communicate()
        if setup.process.returncode:
            raise SystemExit(1)
        made = json.loads(printed)
        for child in children(environment, account, listener):
            supervisor.start(child)
        if made["first"]:
            tour.demonstrate(port, made["key"], environment["WORKSPACE_ISOLATION"] == "native")
        published = {k: v for k, v in environment.items() if k.startswith(SETTING_PREFIXES)} | {
            "PADDOCK_URL": f"http://127.0.0.1:{port}",
            "PADDOCK_API_KEY": made["key"],
            "PADDOCK_WORKSPACE_ID": made["workspace_id"],
        }
        state.write_private(env_file, "".join(f"{k}={v}\n" for k, v in sorted(published.items())))
        tour.invite(published["PADDOCK_URL"], env_file)
        supervisor.watch()


def _environment(state_dir: Path, account: state.ServiceAccount) -> dict[str, str]:
    given = {name: value for name, value in os.environ.items() if value}
    if given.get("PADDOCK_STATE_DIR", str(state_dir)) != str(state_dir):
        # This shell has loaded another installation's env file, whose data is not ours.
        other = given["PADDOCK_STATE_DIR"] + "/"
        given = {
            k: v for k, v in given.items() if not (k.startswith(SETTING_PREFIXES) and other in v)
        }
    if "WORKSPACE_STORAGE_ROOT" not in given:
        account.make_folder(state_dir / "workspaces")
    defaults = {
        "DATABASE_URL": f"sqlite:///{state_dir}/paddock.db",
        "WORKSPACE_STORAGE_ROOT": str(state_dir / "workspaces"),
        "WORKSPACE_ISOLATION": "container" if "WORKSPACE_SANDBOX_IMAGE" in given else "native",
    }
    fixed = {
        "HOME": str(account.home),
        "PADDOCK_STATE_DIR": str(state_dir),
        "PADDOCK_SOCKET": str(state_dir / "run/sandboxd.sock"),
        "PADDOCK_SERVICE_USER": str(account.uid),
    }
    return defaults | given | fixed
