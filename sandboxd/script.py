"""The text that a waiting shell is given. Its size is bounded by no argument list."""

from shlex import quote

from sandboxd import paths
from sandboxd.protocol.commands import Command
from sandboxd.protocol.frames import Refused

_NO_PYTHON = "code_exec needs python3, which this workspace's sandbox does not have."


def compose(command: Command, *preamble: str) -> bytes:
    steps = ["exec 3<&-", *preamble]
    if command.directory:
        if not paths.is_plain(command.directory):
            raise Refused("invalid_request", "The directory must be a plain relative path.")
        steps.append(f"cd {quote('./' + command.directory)} || exit 126")
    steps += [f"export {name}={quote(value)}" for name, value in command.env.items()]
    if command.language == "python":
        # A real file gives tracebacks their lines, and multiprocessing a module to import.
        steps += [
            f"command -v python3 >/dev/null || {{ echo {quote(_NO_PYTHON)} >&2; exit 127; }}",
            f"printf %s {quote(command.text)} >/tmp/.code-$$.py || exit 126",
            'PYTHONPATH="$PWD${PYTHONPATH:+:$PYTHONPATH}" exec python3 -u /tmp/.code-$$.py',
        ]
    else:
        steps.append(command.text)
    # On one line, so that the shell's messages carry the user's own line numbers.
    script = "; ".join(steps)
    if "\0" in script:
        raise Refused("invalid_request", "A command and its variables cannot hold a NUL.")
    return script.encode() + b"\n"
