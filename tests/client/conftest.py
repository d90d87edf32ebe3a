import pytest

from app.client import Client


@pytest.fixture
def client(api):
    with Client(api.stack.url, api.key) as client:
        yield client


@pytest.fixture
def remote(client, ws):
    """The client's handle on `ws`."""
    return client.workspace(ws.id)


@pytest.fixture
def settings(stack, ws):
    """What a user has in the environment."""
    return {"PADDOCK_URL": stack.url, "PADDOCK_API_KEY": ws.api.key, "PADDOCK_WORKSPACE_ID": ws.id}
