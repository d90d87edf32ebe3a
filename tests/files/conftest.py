import pytest

from tests.support.api import Api


@pytest.fixture
def strained(lab):
    """A tenant of an installation with several workers and small scans."""
    stack = lab.stack(PADDOCK_API_WORKERS="2", PADDOCK_SCAN_ENTRIES="100")
    with Api.new_tenant(lab, stack) as api:
        yield api
