"""What a first start shows: the product at work, and lines to paste."""

import json
import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import click


class _Refusal(Exception):
    pass


@contextmanager
def _noting(outcome: str) -> Iterator[None]:
    """Nothing that goes wrong in the tour is a reason not to serve."""
    try:
        yield
    except (_Refusal, OSError) as error:
        click.echo(f"{outcome}: {error}", err=True)


def demonstrate(port: int, key: str, native: bool) -> None:
    def call(method: str, path: str, **body: Any) -> Any:
        with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            connection.request(method, path, json.dumps(body), {"Authorization": f"Bearer {key}"})
            answer = json.loads(connection.getresponse().read() or "{}")
        if "error" in answer:
            raise _Refusal(answer["error"]["message"])
        return answer

    mode = "write_no_delete" if native else "rw"
    made = None
    with _noting("The tour stopped"):
        made = call("POST", "/v1/workspaces", label="tour", allow_execute=True, mount_mode=mode)
        url = f"/v1/workspaces/{made['workspace_id']}"
        call("PUT", f"{url}/files/hello.txt", content="Hello from a confined command.\n")
        click.echo(f"Wrote hello.txt into a {mode} workspace, and ran:")
        for command in ["cat hello.txt", *(["rm hello.txt"] if native else [])]:
            result = call("POST", f"{url}/tools/shell_exec", command=command)
            click.echo(f"  $ {command}\n  {(result['stdout'] + result['stderr']).strip()}")
    if made:
        with _noting("The workspace `tour` stays until you revoke it"):
            call("DELETE", f"/v1/m/sessions/workspaces/{made['workspace_id']}")


def invite(url: str, env_file: Path) -> None:
    click.echo(f"""
Paddock is up. Console: {url}/console  API: {url}/docs
In another terminal:

  while read -r line; do export "$line"; done < {shlex.quote(str(env_file))}
  W=$PADDOCK_URL/v1/workspaces/$PADDOCK_WORKSPACE_ID AUTH="Authorization: Bearer $PADDOCK_API_KEY"
  curl -H "$AUTH" -X PUT $W/files/hello.py -d '{{"content": "print(6 * 7)"}}'
  curl -H "$AUTH" $W/tools/shell_exec -d '{{"command": "python3 hello.py"}}'
""")
