"""The checks that every request passes before its view, in one order."""

from collections.abc import Callable

from flask import Flask, Response, g, request

from app import overrides
from app.auth import browser, keys
from app.auth.caller import Caller, Key
from app.errors import Unauthorized
from app.tenants import limits
from app.tenants import service as tenants
from app.web import bodies, json
from app.web.pacing import PacedSocket
from app.web.routes import Access
from app.workspaces import registry

TENANT_HEADER = "X-Olivares-Tenant"
_OPENAPI_VIEW = "api-docs.openapi_json"
_LARGEST_BODY = 256 * 2**20
_BYTES_PER_ESCAPE = 6
_SENT_AT_ONCE = 2**14  # what a socket takes without its client's help


def install(app: Flask) -> None:
    app.request_class = bodies.Request
    rules: dict[str, Access] = {
        endpoint: Access(public=True) if endpoint == _OPENAPI_VIEW else view.access  # type: ignore[union-attr]
        for endpoint, view in app.view_functions.items()
    }

    @app.before_request
    def check() -> None:
        if request.endpoint and not (access := rules[request.endpoint]).public:
            _check(access)

    app.after_request(_hold_slot_while_sending)
    app.teardown_request(lambda _error: _release_slot())


def _check(access: Access) -> None:
    g.key = key = _authenticate()
    g.body_limit = json.BODY_LIMIT
    if access.needs_tenant:
        g.caller = caller = key.acting_for(request.headers.get(TENANT_HEADER))
        limits.count_request(caller.tenant_id)
        g.slot = _take_slot(caller.tenant_id)
    if request.query_string:
        overrides.check_names(request.args)
    if access.needs_tenant:
        g.workspace_id = (request.view_args or {}).get("workspace_id")  # for the audit log
        caller.require_any(access.scopes)
        g.body_limit = max(g.body_limit, _look_up_workspace(caller))
    if not access.raw_body:
        g.body = json.read_body(g.body_limit)
        overrides.check_document(g.body, "root_path" if access.takes_root_path else None)


def _authenticate() -> Key:
    header = request.headers.get("Authorization")
    try:
        if header:
            scheme, _, secret = header.partition(" ")
            return keys.authenticate(secret.strip() if scheme.lower() == "bearer" else "")
        return browser.authenticate(request)
    except Unauthorized:
        tenants.require_setup()
        if header:
            limits.count_failed_sign_in(request.remote_addr or "")
        raise


def _look_up_workspace(caller: Caller) -> int:
    """Hands the view its workspace, and returns the largest body that a write to it needs."""
    arguments = request.view_args or {}
    if "workspace_id" not in arguments:
        return 0
    arguments["workspace"] = workspace = registry.lookup(caller, arguments.pop("workspace_id"))
    return min(workspace.write_limit * _BYTES_PER_ESCAPE + 2**16, _LARGEST_BODY)


def _take_slot(tenant_id: str) -> Callable[[], None]:
    release = limits.take_slot(tenant_id)
    client = request.environ.get("gunicorn.socket")
    if not isinstance(client, PacedSocket):
        return release
    client.counted = True

    def give_back() -> None:
        client.counted = False
        release()

    return give_back


def _hold_slot_while_sending(response: Response) -> Response:
    if "slot" in g and (response.is_streamed or (response.content_length or 0) > _SENT_AT_ONCE):
        response.direct_passthrough = False  # Such a response would not call back.
        response.call_on_close(g.pop("slot"))
    return response


def _release_slot() -> None:
    if release := g.pop("slot", None):
        release()
