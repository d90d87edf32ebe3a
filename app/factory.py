"""Putting the Flask application together."""

from importlib.metadata import version

from flask import Flask
from flask_smorest import Api

from app import db, features, housekeeping, preflight, schema_version
from app.web import edge, guard
from app.web.json import JsonProvider
from app.web.routes import AnyPath, ErrorSchema


class _Api(Api):
    ERROR_SCHEMA = ErrorSchema


def create_app() -> Flask:
    app = Flask("app", static_folder=None)
    app.json = JsonProvider(app)
    app.url_map.merge_slashes = False  # `files//etc/passwd` is refused, not redirected.
    app.url_map.converters["anypath"] = AnyPath
    app.config.update(
        API_TITLE="Paddock",
        API_VERSION=version("paddock-workspaces"),
        OPENAPI_VERSION="3.1.0",
        OPENAPI_URL_PREFIX="/",
        API_SPEC_OPTIONS={
            "components": {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
            "security": [{"key": []}],
        },
    )
    api = _Api(app)
    for module in features.modules("views"):
        api.register_blueprint(module.blueprint)
    guard.install(app)
    edge.install(app)
    return app


def check_ready_to_serve() -> None:
    """What every process that serves tenants makes sure of first."""
    preflight.check_settings()
    schema_version.check()
    db.check_role()


def serve() -> Flask:
    """gunicorn's entry point."""
    check_ready_to_serve()
    app = create_app()
    housekeeping.start()
    return app
