"""The `git` check, against real bare repositories."""

import threading

import pytest
from delivery_rig import program, told
from forge_stand_in import Reply, StandIn
from repos import Repo, is_running, wait_for

GIT = "[checks.git]\n"
LINES = "".join(f"line {n}\n" for n in range(30))


def git(work, *flags, env=None):
    return told(work.verify(*flags, env=env), "git")


def test_from_never_pushed_through_ahead_to_uncommitted(checkout):
    work = checkout(GIT)
    assert git(work) == "contradicted: never pushed: origin has no branch feature (1 commit ahead of main)"
    pushed = work.push().verify()
    assert (pushed.code, pushed.check("git")["control"]["outcome"]) == (0, "direct")
    work.add("c.txt").add("d.txt").write({"a.txt": None, "new.txt": "x"})
    answer = work.verify()
    assert told(answer, "git") == (
        "contradicted: 2 uncommitted files (a.txt, new.txt); 2 commits ahead of origin/feature, not pushed"
    )
    assert [found["message"][13:] for found in answer.findings("unpushed")] == ["Write d.txt", "Write c.txt"]
    assert [found["path"] for found in answer.findings("uncommitted")] == ["a.txt", "new.txt"]


def test_a_tracking_ref_is_not_believed(checkout):
    work = checkout(GIT).push().add("c.txt")
    work.git("update-ref", "refs/remotes/origin/feature", "HEAD")
    assert git(work).startswith("contradicted: 1 commit ahead")


@pytest.mark.parametrize("clone", [(), ("--depth=1",), ("--filter=blob:none",)])
def test_newer_commits_are_fetched_without_a_trace_in_the_repository(checkout, tmp_path, clone):
    first = checkout(GIT).push()
    first.git("-C", first.bare, "config", "uploadpack.allowFilter", "true")
    first.git("clone", "-q", "-b", "feature", "--no-single-branch", *clone, first.bare.as_uri(), tmp_path / "clone")
    work = Repo(tmp_path / "clone")
    first.add("c.txt").push().git("tag", "v1")
    first.push("origin", "v1")
    before = work.state()
    assert git(work, "--base", "origin/main").endswith("and newer commits")
    assert work.state() == before


def test_a_shallow_clone_is_judged_unless_the_answer_is_beyond_its_edge(checkout, tmp_path):
    first = checkout(GIT).push()
    first.git("clone", "-q", "--depth=1", "-b", "feature", first.bare.as_uri(), tmp_path / "clone")
    work = Repo(tmp_path / "clone")
    work.git("switch", "-q", "-c", "second")
    assert git(work.commit(), "--base", "HEAD").startswith("contradicted: never pushed")
    first.add("c.txt").add("d.txt").push("origin", "feature:main", ":feature")
    work.git("switch", "-q", "feature")
    work.git("fetch", "-q", "--depth=1", "origin", "main")
    assert git(work, "--base", "HEAD").startswith("unavailable: this clone is too shallow")


def test_diverged(checkout):
    work = checkout(GIT).push()
    other = work.colleague()
    other.git("switch", "-q", "feature")
    other.write({"theirs.txt": "x"}).commit().git("push", "-q")
    assert (
        git(work.add("c.txt")) == "contradicted: diverged from origin/feature: 1 commit ahead and not pushed, 1 behind"
    )


def test_a_commit_amended_on_the_default_branch_is_not_taken_for_a_squash(checkout):
    work = checkout(GIT)
    work.git("switch", "-q", "main")
    work.add("c.txt").push().git("commit", "-q", "--amend", "-m", "Other words")
    assert git(work).startswith("contradicted: diverged from origin/main")


def merge(work, how, bare=None):
    """As a forge would, onto a default branch that moves before and after. The branch is then deleted."""
    other = work.colleague(bare)
    other.write({"long.txt": "theirs\n" + LINES}).commit()
    other.git("fetch", "-q", work.root, "feature")
    if how == "rebase":
        other.git("cherry-pick", "origin/main..FETCH_HEAD")
    else:
        other.git("merge", "-q", "--no-commit", how, "FETCH_HEAD")
        other.commit()
    other.write({"long.txt": "rewritten\n"}).commit().git("push", "-q", "origin", "main")
    work.push("origin", ":feature")


@pytest.mark.parametrize("how", ["--no-ff", "--squash", "rebase"])
def test_merged_and_deleted_until_a_commit_takes_part_of_it_back(checkout, how):
    work = checkout(GIT, files={"long.txt": LINES}).add("long.txt", LINES + "ours\n").add("c.txt").push()
    merge(work, how)
    assert git(work).startswith(f"supported: committed, and {work.head[:12]} is merged into origin/main")
    work.git("revert", "--no-edit", "HEAD")
    assert git(work).startswith("contradicted: never pushed")


def test_a_forks_branch_that_upstream_merged(checkout):
    work = checkout(GIT, files={"long.txt": LINES}).push()
    upstream = work.add_remote("upstream")
    merge(work.push("upstream", "main"), "--squash", upstream)
    assert "is merged into upstream/main, rewritten as" in git(work)


def test_an_empty_commit_is_not_merged_for_changing_nothing(checkout):
    work = checkout(GIT)
    work.git("switch", "-q", "-c", "empty", "--track", "origin/main")
    work.colleague().commit().git("push", "-q")
    work.git("commit", "-q", "--allow-empty", "-m", "Nothing")
    assert git(work).startswith("contradicted: never pushed: origin has no branch empty")


def test_an_upstream_of_another_name(checkout):
    work = checkout(GIT).push("-u", "origin", "feature:topic/x")
    assert git(work).startswith("supported: committed, and origin/topic/x is at")
    assert git(work.add("c.txt")) == "contradicted: 1 commit ahead of origin/topic/x, not pushed"


def test_a_named_branch_and_remote_are_the_only_ones_that_count(checkout):
    named = '[checks.release]\nkind = "git"\nbranch = "release"\n[checks.typo]\nkind = "git"\nremote = "orign"\n'
    answer = checkout(GIT + named).push("origin", "feature:elsewhere").verify()
    assert "origin/elsewhere is at" in told(answer, "git")
    assert told(answer, "release").startswith("contradicted: never pushed: origin has no branch release")
    assert told(answer, "typo") == "unavailable: this repository has no remote named orign: there is only origin"


@pytest.mark.parametrize("setting", ["branch.feature.pushRemote", "remote.pushDefault", "remote.origin.pushurl"])
def test_it_asks_where_a_push_would_go(checkout, setting):
    work = checkout(GIT).push()
    fork = work.add_remote("fork")
    work.git("config", setting, fork if setting.endswith("url") else "fork")
    assert git(work).startswith("contradicted: never pushed")
    assert git(work.push("fork", "feature")).startswith("supported")


def test_a_detached_head(checkout):
    work = checkout(GIT)
    work.git("switch", "-q", "--detach")
    assert git(work).startswith("contradicted: never pushed: no branch of origin has")
    assert git(work.push("origin", "HEAD:refs/pull/7/merge")).endswith("as refs/pull/7/merge")
    work.add("c.txt").add("d.txt").push("origin", "HEAD:refs/heads/topic").git("switch", "-q", "--detach", "HEAD~1")
    assert git(work).startswith("supported: committed, and origin/topic has")


def test_no_remote_a_missing_one_and_the_repository_itself(checkout):
    work = checkout(GIT)
    for url in (".", (work.root / ".git").as_uri()):
        work.git("remote", "set-url", "origin", url)
        assert work.verify().outcome("git") == "blind"
    work.git("remote", "set-url", "origin", work.root.parent / "gone.git")
    assert git(work).startswith("unavailable: could not ask origin:")
    assert git(work.write({"new.txt": "x"})).startswith("contradicted: 1 uncommitted file (new.txt); could not ask")
    work.commit().git("remote", "remove", "origin")
    assert git(work) == "contradicted: never pushed: this repository has no remote"


def test_a_submodules_commit_must_be_pushed_too(checkout, tmp_path):
    work = checkout(GIT)
    work.git("clone", "-q", "--bare", Repo(tmp_path / "library", {"l.txt": "1"}).root, tmp_path / "library.git")
    work.git("submodule", "add", "-q", tmp_path / "library.git", "lib")
    work.commit().push()
    library = Repo(work.root / "lib").write({"l.txt": "2"})
    assert git(work).startswith("contradicted: 2 uncommitted files (lib, lib/l.txt)")
    library.commit()
    assert git(work.commit().push()).startswith("contradicted: submodule lib: never pushed")
    library.git("push", "-q")
    assert git(work).startswith("supported")


def test_it_never_prompts_and_shows_no_credential(checkout, programs):
    work, asked = checkout(GIT), programs / "asked"
    askpass = str(program(programs, "askpass", f"touch {asked}"))
    work.git("config", "core.askPass", askpass)
    with StandIn() as server:
        server.intercept = lambda _: Reply(401, b"", [("WWW-Authenticate", 'Basic realm="git"')])
        work.git("remote", "set-url", "origin", server.url.replace("//", "//hunter2secret@") + "/shop.git")
        answer = work.verify(env={"GIT_ALLOW_PROTOCOL": "http", "GIT_ASKPASS": askpass, "SSH_ASKPASS": askpass})
    assert told(answer, "git").startswith("unavailable: could not ask origin: it wants a password")
    assert not asked.exists()
    assert "hunter2secret" not in answer.out + answer.err


def test_a_silent_remote_is_given_up(checkout):
    work, over = checkout(GIT + "timeout = 0.5\n"), threading.Event()
    with StandIn() as server:
        server.intercept = lambda _: over.wait(60) and Reply(500)
        work.git("remote", "set-url", "origin", server.url)
        said = git(work, env={"GIT_ALLOW_PROTOCOL": "http"})
        over.set()
    assert said == "unavailable: could not ask origin: no answer within 0.5 s"


def test_ssh_cannot_ask_and_ends_with_the_budget(checkout, programs):
    work, note = checkout(GIT + "timeout = 600\n"), programs / "note"
    work.git("remote", "set-url", "origin", "git@127.0.0.1:acme/shop.git")
    program(programs, "ssh", "echo 'Permission denied (publickey).' >&2; exit 255")
    assert git(work, env={"GIT_ALLOW_PROTOCOL": "ssh"}).endswith("origin: Permission denied (publickey).")
    program(programs, "ssh", f'echo "$$ $SSH_ASKPASS_REQUIRE" > {note}; exec sleep 600')
    assert git(work, "--budget", "3", env={"GIT_ALLOW_PROTOCOL": "ssh"}).startswith("insufficient")
    pid, askpass = note.read_text().split()
    assert askpass == "never"
    wait_for(lambda: not is_running(int(pid)))
