import os

import pytest
from repos import Repo

from couldfail.workspace.changes import changes_between
from couldfail.workspace.git import Repository
from couldfail.workspace.snapshot import snapshot
from couldfail.workspace.trees import Tree


def taken(project):
    repository = Repository(project.root)
    work = snapshot(repository)
    tree = Tree(repository, work.content)
    return work, tree.texts(tree.paths)


def changes(project):
    repository = Repository(project.root)
    return {change.path: change for change in changes_between(repository, "HEAD", snapshot(repository).tree)}


def test_the_work_is_staged_unstaged_and_untracked_files_and_nothing_changes(repo):
    project = repo({"staged": "0", "unstaged": "0", "gone": "0", ".gitignore": "out/\n"})
    project.write({"staged": "1"}).git("add", "staged")
    project.write({"unstaged": "1", "gone": None, "néw 50%.txt": "1", "out/x": "1"})
    before = project.state()
    work, files = taken(project)
    assert files == {"staged": "1", "unstaged": "1", "néw 50%.txt": "1", ".gitignore": "out/\n"}
    assert work.ignored == ("out",)
    assert project.state() == before


def test_a_clean_checkout_is_heads_own_tree(repo):
    project = repo({"a": "1"})
    assert taken(project)[0].tree == project.git("rev-parse", "HEAD^{tree}")


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_cannot_be_hidden_in_the_index(repo, flag):
    project = repo({"a": "1"})
    project.git("update-index", flag, "a")
    assert taken(project.write({"a": "22"}))[1] == {"a": "22"}


def test_a_sparse_checkout_keeps_the_files_that_it_leaves_out(repo):
    project = repo({"in/a": "1", "out/b": "2"})
    project.git("sparse-checkout", "set", "--sparse-index", "in")
    assert taken(project.write({"in/a": "3"}))[1] == {"in/a": "3", "out/b": "2"}


def test_what_tools_leave_is_not_work_even_without_a_gitignore(repo):
    litter = ["env/pyvenv.cfg", "env/lib/x.py", "node_modules/p/i.js", "__pycache__/a.pyc", "target/CACHEDIR.TAG"]
    work, files = taken(repo({"a": "1"}).write(dict.fromkeys(litter, "x")))
    assert list(files) == ["a"]
    assert {"env", "node_modules"} <= set(work.ignored)


def test_another_agents_worktree_inside_is_not_work_but_a_nested_repository_is(repo):
    project = repo({"a": "1"})
    project.git("worktree", "add", "-q", "agents/one")
    Repo(project.root / "inner").write({"b": "2"})
    assert taken(project)[1] == {"a": "1", "inner/b": "2"}


def test_the_variables_of_a_git_hook_do_not_misdirect_it(repo, monkeypatch):
    project, other = repo({"a": "1"}), repo({"b": "2"}, name="other")
    monkeypatch.setenv("GIT_DIR", str(other.root / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(other.root / ".git/index"))
    assert taken(project)[1] == {"a": "1"}


def test_changed_lines_whatever_the_attributes_and_line_ends(repo):
    project = repo({".gitattributes": "*.py -diff\n", "a.py": "1\n2\n3\n", "b.py": "1\n2\n", "c.py": b"1\r2\r"})
    found = changes(project.write({"a.py": "1\nx\ny\n3\n", "b.py": b"1\r\n2\r\n3\r\n", "c.py": b"1\rx\r", "d": b"\0"}))
    lines = {path: (sorted(change.removed), sorted(change.added)) for path, change in found.items()}
    assert lines == {"a.py": ([2], [2, 3]), "b.py": ([], [3]), "c.py": ([2], [2]), "d": ([], [])}
    assert found["d"].unread == "binary"


def test_a_test_renamed_out_of_sight_is_a_deleted_test(repo):
    project = repo({"test_a.py": "x = 1\n", "b.py": "y = 2\n"})
    os.rename(project.root / "test_a.py", project.root / "old_a.py")
    os.rename(project.root / "b.py", project.root / "c.py")
    found = changes(project)
    assert (found["test_a.py"].deleted, found["old_a.py"].old_path, found["c.py"].old_path) == (True, None, "b.py")


@pytest.mark.parametrize("paths", [("a", "b/c"), ("b",), ("a/new", "0")])
def test_a_changed_tree_lists_what_git_lists(repo, paths):
    repository = Repository(repo({"a": "a", "b/c": "c", "d/e": "e", "f": "f"}).root)
    tree = Tree(repository, repository.tree_of(repository.head))
    changed = tree.with_entries({"d/e": None} | dict.fromkeys(paths, ("100755", tree.entry("f")[1])))
    assert list(changed.listing.items()) == list(Tree(repository, changed.id).listing.items())


def test_what_is_remembered_of_git_never_depends_on_where_head_is(repo):
    project = repo({"a": "a"})
    repository = Repository(project.root)
    compare = ("diff-tree", "-r", "-z", "--raw", "--no-abbrev", repository.head, "HEAD")
    first = repository.tree_of("HEAD")
    assert repository.git(*compare) == b""
    project.write({"a": "b"}).commit()
    assert repository.git(*compare).endswith(b"a\0")
    assert repository.tree_of(repository.head) == first != repository.tree_of("HEAD")
