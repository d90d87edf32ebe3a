import json

import pytest

from tests.support.api import ok, refused

pytestmark = pytest.mark.one_database

TOKEN = "ghp_" + "R7kq2LmZ9xVb4TnC8wYs1HdJ6fGa3PeU5oXi"
FAR_FROM_THE_CHANGE = f"token = {TOKEN}\n" + "filler\n" * 20


def test_a_diff_is_labelled_or_refused(repo):
    repo.write({"a.txt": "harmless\n", "new.env": f"{TOKEN}\n"})
    assert "sensitivity" not in ok(repo.ask_diff())
    repo.ws.change(dlp_mode="label")
    labelled = ok(repo.ask_diff())
    assert TOKEN in labelled["diff"]
    assert labelled["sensitivity"] == [
        {"class": "secret.credential", "rule": "github_token", "count": 1}
    ]
    header = repo.ask_diff(format="patch").headers["X-Paddock-Sensitivity"]
    assert json.loads(header) == labelled["sensitivity"]
    repo.ws.change(dlp_mode="deny")
    assert "+harmless" in repo.diff(path="a.txt")
    repo.do("stage", ".")
    repo.do("commit", message="Oops")
    repo.git("rm", "new.env")
    for query in ({"commit": "HEAD"}, {"staged": True}, {"format": "patch"}):
        assert TOKEN not in refused(repo.ask_diff(**query), 403, "dlp_denied")


def test_a_hunk_is_judged_by_its_whole_file(repo):
    repo.commit({"a.txt": FAR_FROM_THE_CHANGE})
    repo.write({"a.txt": FAR_FROM_THE_CHANGE + "end\n"})
    assert TOKEN not in repo.diff()
    repo.ws.change(dlp_mode="deny")
    refused(repo.ask_diff(), 403, "dlp_denied")


def test_a_binary_patch_is_no_way_round(repo):
    repo.write({"blob": f"\0 {TOKEN}\n"})
    repo.ws.change(dlp_mode="label")
    response = repo.ask_diff(format="patch")
    assert TOKEN not in response.text
    found = json.loads(response.headers["X-Paddock-Sensitivity"])
    assert {item["class"] for item in found} == {"binary", "secret.credential"}
    repo.ws.change(dlp_mode="deny")
    refused(repo.ask_diff(format="patch"), 403, "dlp_denied")
    assert "Binary files" in repo.diff()


def test_commit_messages_and_git_s_errors_are_masked(repo):
    repo.commit({}, f"Use {TOKEN}")
    assert TOKEN in repo.ws.get("git/log").text
    repo.ws.change(dlp_mode="deny")
    assert "masked" in repo.log()["items"][0]["subject"]
    assert TOKEN not in repo.ws.get("git/log").text
    repo.write({".git/packed-refs": f"{TOKEN}\n"})
    assert TOKEN not in refused(repo.ws.get("git"), 409)
    repo.ws.change(dlp_mode="off")
    assert TOKEN in refused(repo.ws.get("git"), 409)
