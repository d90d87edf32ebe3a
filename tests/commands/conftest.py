import pytest

from tests.support.api import Api, Session


@pytest.fixture(params=["native", pytest.param("container", marks=pytest.mark.needs_root)])
def isolation(request):
    return request.param


@pytest.fixture
def tenant(lab, isolation):
    """Its managed workspaces have the isolation under test."""
    given = lab.engine.with_image(lab.engine.python) if isolation == "container" else {}
    with Api.new_tenant(lab, lab.stack(**given)) as api:
        yield api


@pytest.fixture
def box(tenant):
    return tenant.workspace()


@pytest.fixture
def session(box):
    session = Session(box)
    yield session
    box.delete(session.path)


@pytest.fixture(params=["one-shot", "session"])
def runner(request, box):
    """Runs commands in either way."""
    return request.getfixturevalue("session") if request.param == "session" else box
