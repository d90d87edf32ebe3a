from typing import Any

from app.audit import service
from app.audit.schemas import AuditEventSchema, AuditQuery
from app.auth.caller import Scope
from app.fields import page_of
from app.web.routes import Blueprint, current_caller, requires

blueprint = Blueprint("audit", __name__, description="Who did, or was refused, what.")


@blueprint.route("/v1/audit")
@requires(Scope.AUDIT)
@blueprint.arguments(AuditQuery, location="query")
@blueprint.response(200, page_of(AuditEventSchema))
def list_events(query: dict[str, Any]) -> dict[str, Any]:
    """The tenant's audit log, newest first"""
    return service.list_page(current_caller(), **query)
