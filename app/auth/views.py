from typing import Any

from flask import Response, g, jsonify, request

from app import db
from app.audit import service as audit
from app.audit.actions import Action
from app.auth import browser, service
from app.auth.caller import Key, Scope
from app.auth.schemas import IssuedKeySchema, KeySchema, NewKeySchema, SignInSchema
from app.errors import Unauthorized
from app.fields import PageQuery, page_of
from app.tenants import limits
from app.tenants import service as tenants
from app.web.routes import Blueprint, current_caller, requires

blueprint = Blueprint("auth", __name__, url_prefix="/v1", description="Keys and browser sessions.")


@blueprint.route("/keys", methods=["POST"])
@requires(Scope.KEYS)
@blueprint.arguments(NewKeySchema)
@blueprint.response(201, IssuedKeySchema)
def issue_key(body: dict[str, Any]) -> dict[str, str]:
    """Issue a key that does not exceed the caller's"""
    return service.issue(current_caller(), **body)


@blueprint.route("/keys")
@requires(Scope.KEYS)
@blueprint.arguments(PageQuery, location="query")
@blueprint.response(200, page_of(KeySchema))
def list_keys(query: dict[str, Any]) -> dict[str, Any]:
    """List the tenant's keys"""
    return service.list_page(current_caller(), **query)


@blueprint.route("/keys/<key_id>")
@requires(Scope.KEYS)
@blueprint.response(200, KeySchema)
def show_key(key_id: str) -> db.Row:
    """One key, without its secret"""
    return service.find(current_caller(), key_id)


@blueprint.route("/keys/<key_id>", methods=["DELETE"])
@requires(Scope.KEYS)
@blueprint.response(204)
def revoke_key(key_id: str) -> None:
    """Revoke a key, at once"""
    service.revoke(current_caller(), key_id)


@blueprint.route("/auth/session", methods=["POST"])
@requires(needs_tenant=False)
@blueprint.response(200, SignInSchema)
def sign_in() -> Response:
    """Trade the key in `Authorization` for a cookie and a CSRF token"""
    if not request.headers.get("Authorization"):  # With an empty one, the guard took the cookie.
        raise Unauthorized("A browser session starts from a key: send `Authorization: Bearer KEY`.")
    for tenant_id in g.key.tenant_ids:
        limits.count_request(tenant_id)
        audit.record(g.key.acting_for(tenant_id), Action.SIGN_IN)
    cookie = browser.begin(g.key)
    response = jsonify(SignInSchema().dump(_described(g.key, cookie)))
    response.set_cookie(
        browser.COOKIE,
        cookie,
        max_age=browser.LIFETIME,
        secure=request.is_secure,
        httponly=True,
        samesite="Strict",
    )
    return response


@blueprint.route("/auth/session")
@requires(needs_tenant=False)
@blueprint.response(200, SignInSchema)
def who_am_i() -> dict[str, Any]:
    """The caller's key, scopes and tenants"""
    return _described(g.key, request.cookies.get(browser.COOKIE))


@blueprint.route("/auth/session", methods=["DELETE"])
@requires(needs_tenant=False)
@blueprint.response(204)
def sign_out() -> Response:
    """End the browser session"""
    browser.end(request.cookies.get(browser.COOKIE, ""))
    response = Response(status=204)
    response.delete_cookie(browser.COOKIE)
    return response


def _described(key: Key, cookie: str | None) -> dict[str, Any]:
    return {
        "key_id": key.id,
        "scopes": sorted(key.scopes),
        "workspace_ids": key.workspace_ids,
        "tenants": tenants.listed(key.tenant_ids),
        "csrf_token": cookie and browser.csrf_token(cookie),
    }
