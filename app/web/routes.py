"""How a view says what it needs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import flask
import flask_smorest
from flask import g
from marshmallow import RAISE, Schema, ValidationError, fields
from webargs.flaskparser import FlaskParser
from werkzeug.routing import PathConverter

from app.auth.caller import Caller, Scope
from app.errors import invalid_fields
from app.web import openapi

View = TypeVar("View", bound=Callable[..., Any])

WORKSPACE_URL = "/v1/workspaces/<workspace_id>"


@dataclass(frozen=True)
class Access:
    """What the guard checks before a view runs. A view without one stops the service starting.

    A `<workspace_id>` in the route is looked up, and reaches the view as `workspace`.
    """

    scopes: tuple[Scope, ...] = ()  # any one of them; none means any valid key
    public: bool = False
    needs_tenant: bool = True
    raw_body: bool = False  # the view reads the body itself
    takes_root_path: bool = False


def requires(*scopes: Scope, **options: bool) -> Callable[[View], View]:
    def mark(view: View) -> View:
        view.access = Access(scopes, **options)  # type: ignore[attr-defined]
        return view

    return mark


public = requires(public=True)


def current_caller() -> Caller:
    caller: Caller = g.caller
    return caller


class AnyPath(PathConverter):
    """Also matches a leading slash or a newline, so that the path check can name the fault."""

    regex = "(?s:.+?)"
    part_isolating = False


class _ErrorDetail(Schema):
    code = fields.String(required=True)
    message = fields.String(required=True)
    details = fields.Raw()


class ErrorSchema(Schema):
    error = fields.Nested(_ErrorDetail, required=True)


class _Parser(FlaskParser):
    DEFAULT_VALIDATION_STATUS = 400
    DEFAULT_UNKNOWN_BY_LOCATION: ClassVar[dict[str, Any]] = {"json": RAISE, "query": RAISE}  # type: ignore[misc]

    def load_json(self, req: Any, schema: Schema) -> Any:
        return g.body

    def handle_error(self, error: ValidationError, *args: Any, **kwargs: Any) -> Any:
        (messages,) = error.messages_dict.values()
        raise invalid_fields(messages)


class Blueprint(flask_smorest.Blueprint):
    ARGUMENTS_PARSER = _Parser()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._prepare_doc_cbks.append(openapi.complete)

    def arguments(self, schema: Any, **options: Any) -> Any:
        # Given a class, webargs would build a schema for every request.
        return super().arguments(schema() if isinstance(schema, type) else schema, **options)

    def add_page(self, rule: str, view: Callable[..., Any]) -> None:
        """A route for browsers, which the OpenAPI document leaves out."""
        flask.Blueprint.add_url_rule(self, rule, view_func=view)
