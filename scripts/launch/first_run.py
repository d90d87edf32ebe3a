"""Readying the database, as the service's account. Prints the key and workspace to hand out."""

import json
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from app import db, preflight, schema_version
from app.auth import keys
from app.auth import service as key_service
from app.auth.caller import Scope, operator
from app.config import settings
from app.errors import ApiError, Conflict, Invalid, NotFound, Unauthorized
from app.tenants import roots
from app.tenants import service as tenants
from app.workspaces import registry
from app.workspaces import service as workspaces
from sandboxd.host import ConfigurationError
from scripts.launch.state import write_private

TENANT = "default"


def _default_tenant() -> str:
    with suppress(NotFound):
        return str(tenants.find(TENANT).id)
    tenant_id = str(tenants.create(TENANT).id)
    for folder in {str(Path.home()), "/tmp", "/var/tmp", tempfile.gettempdir()} - {"/"}:
        with suppress(Invalid, Conflict):
            roots.allow(tenant_id, folder)
    return tenant_id


def main() -> None:
    preflight.check_settings()
    schema_version.current()  # Its error names why the database cannot be reached.
    db.check_role()
    schema_version.migrate()
    caller = operator(_default_tenant())
    # The database holds only a hash of the key.
    file = Path(settings().state_dir, "first-run.json")
    first = not file.exists()
    kept = {} if first else json.loads(file.read_text())
    try:
        keys.authenticate(kept.get("key", ""))
    except Unauthorized:
        kept["key"] = key_service.issue(caller, "paddock up", [Scope.ALL])["key"]
    try:
        registry.lookup(caller, kept.get("workspace_id", ""))
    except NotFound:
        kept["workspace_id"] = workspaces.create(
            caller, {"name": "default", "allow_execute": True}
        ).id
    write_private(file, json.dumps(kept))
    print(json.dumps(kept | {"first": first}))


if __name__ == "__main__":
    try:
        main()
    except (ApiError, ConfigurationError) as error:
        sys.exit(f"Error: {error}")
