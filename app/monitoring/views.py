"""GET /metrics, for whoever holds the operator's token. No tenant's key opens it."""

import hmac
from typing import Annotated

from flask import Response, abort, request
from msgspec import Meta, Struct, field
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from app.errors import Unauthorized
from app.monitoring.gauges import HostGauges
from app.web.routes import Blueprint, public
from sandboxd.host import from_environment

blueprint = Blueprint("monitoring", __name__, description="Metrics, for the operator.")


class Settings(Struct, frozen=True):
    token: Annotated[str, Meta(min_length=16)] = field(name="PADDOCK_METRICS_TOKEN", default="")


_TOKEN = from_environment(Settings).token


@public
def metrics() -> Response:
    if not _TOKEN:
        abort(404)
    sent = request.headers.get("Authorization", "")
    if not hmac.compare_digest(sent.encode(), f"Bearer {_TOKEN}".encode()):
        raise Unauthorized("Send PADDOCK_METRICS_TOKEN as `Authorization: Bearer TOKEN`.")
    registry = CollectorRegistry()
    MultiProcessCollector(registry)
    registry.register(HostGauges())
    return Response(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)


blueprint.add_page("/metrics", metrics)
