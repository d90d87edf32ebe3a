"""The `paddock` command."""

import importlib

import click

from scripts.terminal import Group

# Each is imported only when used, so that a command starts quickly.
_COMMANDS = {
    "up": "scripts.launch.command",
    "workspaces": "scripts.workspaces",
    "tenants": "scripts.tenants",
    "keys": "scripts.keys",
    "audit": "scripts.audit",
    "migrate": "scripts.migrate",
    "doctor": "scripts.doctor",
    "worker": "scripts.worker",
    "proxy": "scripts.proxy",
    "exec": "scripts.remote_exec",
    "shell": "scripts.remote_shell",
}


class _Lazy(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return (
            importlib.import_module(_COMMANDS[cmd_name]).command if cmd_name in _COMMANDS else None
        )


@click.group(cls=_Lazy)
@click.version_option(package_name="paddock-workspaces")
def main() -> None:
    """Durable workspaces and confined commands for AI agents."""


if __name__ == "__main__":
    main(prog_name="paddock")
