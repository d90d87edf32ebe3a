import pytest

from tests.support.api import Api


@pytest.fixture
def watched(lab):
    """A tenant of an installation that logs each request and serves metrics."""
    stack = lab.stack(
        "postgresql", PADDOCK_LOG_LEVEL="info", PADDOCK_METRICS_TOKEN="the-operators-own-token"
    )
    with Api.new_tenant(lab, stack) as api:
        yield api
