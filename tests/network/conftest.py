"""One installation for all of these tests. It allows loopback, and names that are never used."""

from types import SimpleNamespace

import pytest

from tests.network.origin import Origin


@pytest.fixture(scope="session")
def tools(lab):
    real, link = lab.new_path("tool chain é"), lab.new_path("tools")
    (real / "bin").mkdir(parents=True)
    (real / "bin/greet").write_text('#!/bin/sh\necho "hello, $GREETING"\n')
    (real / "bin/greet").chmod(0o755)
    (real / "private").mkdir()
    (real / "private/key").write_text("secret")
    link.symlink_to(real)
    return SimpleNamespace(real=real, link=link)


@pytest.fixture
def stack(lab, database, tools):
    return lab.stack(
        database,
        PADDOCK_ALLOWED_HOSTS="localhost,127.0.0.1,*.paddock.invalid:443",
        PADDOCK_TOOLCHAIN_FOLDERS=str(tools.link),
        PADDOCK_TOOLCHAIN_PATH=f"{tools.link}/bin",
        PADDOCK_TOOLCHAIN_ENV="GREETING=a,b",
        PADDOCK_PROTECTED_FOLDERS=str(tools.real / "private"),
    )


@pytest.fixture
def origin():
    with Origin() as server:
        yield server


@pytest.fixture
def online(api, origin):
    """A workspace that may reach `origin`."""
    return api.workspace(allowed_hosts=[origin.host])
