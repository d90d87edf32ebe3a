"""Tests talk HTTP to real installations. Each test has a tenant of its own."""

import os
from contextlib import ExitStack
from functools import partial

import pytest
from hypothesis import HealthCheck, settings

from scripts.lab.lab import Lab
from tests.support import wheel
from tests.support.api import Api
from tests.support.daemon import Daemon

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "one_database: the database has no bearing on this test")
    config.addinivalue_line("markers", "needs_root: skipped for an ordinary user")


def pytest_generate_tests(metafunc):
    if "database" in metafunc.fixturenames:
        one = metafunc.definition.get_closest_marker("one_database")
        metafunc.parametrize("database", ["sqlite"] if one else ["sqlite", "postgresql"])


def pytest_runtest_setup(item):
    if item.get_closest_marker("needs_root") and os.getuid() != 0:
        pytest.skip("needs root")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed and (lab := getattr(item, "funcargs", {}).get("lab")):
        for log in lab.folder.glob("state-*.log"):
            report.sections.append((log.name, log.read_text().rpartition("hello.py")[2][-3000:]))
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"a skip is a failure in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def lab():
    with Lab() as lab:
        yield lab


@pytest.fixture(scope="session")
def installed(lab):
    """`paddock` for another account, to whom the checkout may be closed."""
    return wheel.install(lab)


@pytest.fixture
def stack(lab, database):
    return lab.stack(database)


@pytest.fixture
def own_stack(lab):
    """Starts installations that a test may break: own_stack(database, SETTING=value)."""
    started = []

    def start(database="sqlite", **given):
        started.append(lab.new_stack(database, given))
        return started[-1]

    yield start
    for stack in started:
        stack.stop()


@pytest.fixture
def daemon(lab):
    """Starts a sandboxd without an API: daemon(SETTING=value)."""
    with ExitStack() as started:
        yield partial(Daemon, lab, started)


@pytest.fixture
def api(lab, stack):
    with Api.new_tenant(lab, stack) as api:
        yield api


@pytest.fixture
def stranger(lab, stack):
    """Another tenant of the same installation."""
    with Api.new_tenant(lab, stack) as api:
        yield api


@pytest.fixture
def ws(api):
    """A managed, native, writable workspace that runs commands."""
    return api.workspace()
