import pytest
from repos import Repo

from couldfail.core.errors import UsageError
from couldfail.workspace.base import choose_base
from couldfail.workspace.git import Repository
from couldfail.workspace.snapshot import snapshot


def base_of(project, named=None):
    repository = Repository(project.root)
    return choose_base(repository, snapshot(repository).tree, named)


@pytest.fixture
def project(repo):
    return repo({"a": "1"}).write({"a": "2"}).commit().write({"a": "3"}).commit()


def clone(project, *options):
    project.git("clone", "-q", *options, project.root.as_uri(), "../clone")
    return Repo(project.root.parent / "clone")


def test_on_the_default_branch_it_is_the_parent_when_clean_and_head_when_dirty(project):
    assert base_of(project).id == project.git("rev-parse", "HEAD~1")
    assert base_of(project.write({"new": ""})).id == project.git("rev-parse", "HEAD")


def test_a_first_commit_has_the_empty_tree(repo):
    assert base_of(repo({"a": "1"})).id == "4b825dc642cb6eb9a060e54bf8d69288fbee4904"


def test_a_branch_has_its_merge_base_though_main_moved_on(project):
    fork = project.git("rev-parse", "HEAD~1")
    project.git("checkout", "-q", "-b", "work", fork)
    base = base_of(project.write({"b": "1"}).commit().write({"b": "2"}).commit())
    assert (base.id, base.source) == (fork, "merge base with main")


def test_unpushed_commits_on_the_default_branch_are_all_work(project):
    local = clone(project).write({"a": "4"}).commit().write({"a": "5"}).commit().write({"a": "6"})
    assert base_of(local).id == project.git("rev-parse", "HEAD")


def test_the_remote_names_the_default_branch(project):
    project.git("branch", "-m", "production")
    local = clone(project)
    local.git("checkout", "-q", "-b", "main")
    assert base_of(local.write({"a": "4"}).commit().commit()).source == "merge base with production"


def test_a_detached_head_on_main_is_judged_as_main(project):
    project.git("checkout", "-q", "--detach", "HEAD~1")
    assert base_of(project).id == project.git("rev-parse", "main~2")


def test_a_shallow_clone_is_not_taken_for_a_first_commit(project):
    local = clone(project, "--depth=1")
    with pytest.raises(UsageError, match="shallow"):
        base_of(local)
    assert base_of(local.write({"a": "4"})).id == project.git("rev-parse", "HEAD")


@pytest.mark.parametrize("name", ["nope", "--all", "", "HEAD:a"])
def test_an_unknown_base(project, name):
    with pytest.raises(UsageError, match="unknown base"):
        base_of(project, name)
