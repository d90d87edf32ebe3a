"""Routes that need no key."""

from importlib.resources import files
from pathlib import Path

from flask import Response, send_from_directory
from marshmallow import Schema, fields
from sqlalchemy import literal, select

from app import db, sandbox
from app.web.routes import Blueprint, public
from sandboxd.protocol.commands import Abilities, Probe

blueprint = Blueprint("health", __name__, description="Liveness and readiness. No key is needed.")

_OWN_FILES = Path(__file__).parent / "static"
_DOCS_POLICY = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'"


class HealthSchema(Schema):
    status = fields.String(required=True)


@blueprint.route("/healthz")
@public
@blueprint.doc(security=[])
@blueprint.response(200, HealthSchema)
def live() -> dict[str, str]:
    """The API process answers"""
    return {"status": "ok"}


@blueprint.route("/readyz")
@public
@blueprint.doc(security=[])
@blueprint.response(200, HealthSchema)
def ready() -> dict[str, str]:
    """The database and sandboxd answer too"""
    db.read(None, select(literal(1)))
    sandbox.call(Probe(), Abilities)
    return {"status": "ok"}


@public
def docs(name: str = "index.html") -> Response:
    own = name in ("index.html", "start.js")
    response = send_from_directory(
        _OWN_FILES if own else str(files("flask_swagger_ui") / "dist"), name
    )
    response.headers["Content-Security-Policy"] = _DOCS_POLICY
    return response


blueprint.add_page("/docs", docs)
blueprint.add_page("/docs/<any('start.js', 'swagger-ui.css', 'swagger-ui-bundle.js'):name>", docs)
