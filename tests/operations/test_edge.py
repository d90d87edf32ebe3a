import pytest

from tests.support.api import refused


@pytest.mark.one_database
def test_a_large_body_that_is_refused_unread_keeps_its_connection(api):
    reader = api.with_key("workspace:read")
    ports = set()
    for _ in range(3):
        answer = reader.post("/v1/workspaces", json={"label": "x" * 900_000})
        refused(answer, 403)
        ports.add(answer.extensions["network_stream"].get_extra_info("client_addr"))
    assert len(ports) == 1
