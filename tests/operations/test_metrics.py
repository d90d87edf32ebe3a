import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from app.errors import OverrideForbidden
from scripts.lab.processes import wait_for
from tests.support.api import refused

TOOL_ROUTE = "/v1/workspaces/<workspace_id>/tools/shell_exec"


def scrape(api):
    token = api.stack.env["PADDOCK_METRICS_TOKEN"]
    answer = api.get("/metrics", headers={"Authorization": f"Bearer {token}"})
    assert answer.status_code == 200
    return answer.text


def total(api, name, **labels):
    samples = [s for f in text_string_to_metric_families(scrape(api)) for s in f.samples]
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def test_requests_are_counted_and_timed_by_route(watched):
    ws = watched.workspace()
    ws.out("sleep 0.3")
    for _ in range(3):
        refused(ws.tool("shell_exec", command="true", cwd="/"), 422)
    labels = {"code": OverrideForbidden.code, "status": "422", "route": TOOL_ROUTE}
    wait_for(lambda: total(watched, "paddock_requests_total", **labels) == 3, 10)
    assert total(watched, "paddock_request_seconds_sum", route=TOOL_ROUTE) >= 0.3
    for gauge in ("database_up", "sandboxd_up", "idle_cells", "storage_free_bytes"):
        assert total(watched, f"paddock_{gauge}") >= 1


def test_callers_cannot_add_series_or_put_words_in_them(watched):
    ws = watched.workspace()
    watched.get("/made-up-path")
    watched.request("MADEUP", ws.url)
    wait_for(lambda: total(watched, "paddock_requests_total", method="other"), 10)
    text = scrape(watched).lower()
    assert not any(word in text for word in ("made", ws.id, watched.tenant_id))


def test_only_the_token_opens_metrics(watched):
    assert "paddock_sandboxd_up" in scrape(watched)
    refused(watched.get("/metrics"), 401)  # a key with every scope
    for headers in ({}, {"Authorization": b"Bearer \xe9"}):
        refused(httpx.get(f"{watched.stack.url}/metrics", headers=headers, trust_env=False), 401)


@pytest.mark.one_database
def test_without_a_token_there_are_no_metrics(api):
    refused(api.get("/metrics"), 404)
    refused(api.get("/metrics", headers={"Authorization": "Bearer"}), 404)
