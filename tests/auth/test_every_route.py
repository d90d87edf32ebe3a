"""Generated from the route map, so that a new route is covered from the day that it is added."""

import re
import uuid

import httpx
import pytest

from app.auth.caller import Scope, implied
from app.factory import create_app
from tests.support.api import refused

APP = create_app()
OPEN = re.compile(r"/(openapi\.json|docs|healthz|readyz|metrics|console)(/.*)?|/")
ROUTES = [
    (method, rule.rule, APP.view_functions[rule.endpoint].access)
    for rule in APP.url_map.iter_rules()
    for method in sorted(rule.methods - {"HEAD", "OPTIONS"})
    if not OPEN.fullmatch(rule.rule)
]
OF_A_WORKSPACE = [route for route in ROUTES if "<workspace_id>" in route[1]]
BANNED = "workspace_paths_and_sandbox_overrides_forbidden_use_workspace_id"


def call(client, method, rule, workspace_id, **options):
    path = re.sub(r"<(?!workspace_id)[^>]*>", "1", rule).replace("<workspace_id>", workspace_id)
    return client.request(method, path, **options)


def test_the_map_is_not_empty():
    assert len(OF_A_WORKSPACE) > 40
    assert not any(access.public for *_, access in ROUTES)
    assert {rule for _, rule, access in ROUTES if not access.scopes} == {"/v1/auth/session"}


def test_no_key(stack, ws):
    with httpx.Client(base_url=stack.url) as nobody:
        for method, rule, _ in ROUTES:
            refused(call(nobody, method, rule, ws.id), 401)


@pytest.mark.parametrize("scope", sorted(set(Scope) - {Scope.ALL}))
def test_each_wrong_scope(api, ws, scope):
    client = api.with_key(scope)
    for method, rule, access in ROUTES:
        if access.scopes and implied([scope]).isdisjoint(access.scopes):
            assert access.scopes[0] in refused(call(client, method, rule, ws.id), 403), rule


def test_a_workspace_out_of_reach_is_one_that_does_not_exist(api, stranger, ws):
    (revoked := api.workspace()).revoke()
    narrowed = api.with_key("*", workspace_ids=[api.workspace().id])
    cases = [
        (stranger, ws.id),
        (api, revoked.id),
        (narrowed, ws.id),
        (api, "%00"),
        (api, "x" * 999),
    ]
    for method, rule, _ in OF_A_WORKSPACE:
        unknown = call(api, method, rule, str(uuid.uuid4()))
        refused(unknown, 404, "workspace_not_found")
        for client, workspace_id in cases:
            response = call(client, method, rule, workspace_id)
            assert (response.status_code, response.content) == (404, unknown.content), rule
    for path in ("/v1/workspace/files", "/v1/plans", "/v1/plans/1", "/v1/custom-modes"):
        for client, workspace_id in cases[:3]:
            assert (
                client.get(path, params={"workspace_id": workspace_id}).content == unknown.content
            )


@pytest.mark.one_database
def test_host_paths_and_overrides_are_banned_everywhere(api, ws):
    for method, rule, access in ROUTES:
        refused(call(api, method, rule, ws.id, params={"cwd": "/"}), 422, BANNED)
        if not access.raw_body:
            deep = {"a": [{"b": {"root_path": "/"}}]}
            refused(call(api, method, rule, ws.id, json=deep), 422, BANNED)
    for name in ("workspace_root", "workspace_path", "workspace_roots", "sandbox", "sandbox_mode"):
        assert name in refused(ws.tool("shell_exec", command="touch ran", **{name: None}), 422)
    assert ws.out("ls; echo cwd sandbox_mode") == "cwd sandbox_mode\n"
