import pytest

from tests.git.repo import Repo


@pytest.fixture
def repo(api):
    """An attached repository with one commit, of a.txt and src/b.txt."""
    return Repo(api.attach(auto_snapshot=False)).begin({"a.txt": "one\n", "src/b.txt": "two\n"})
