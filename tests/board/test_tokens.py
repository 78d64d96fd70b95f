"""Where the board's token comes from, where it is shown, and where it never is."""

import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import psutil
import pytest
from daemon_rig import TOKEN
from daemon_rig import yard as yard

from couldfail.board.daemon import tokens
from couldfail.board.daemon.files import made_board_folder, prints_to_a_log


def test_the_first_start_makes_a_private_token_that_lasts_until_its_file_goes(yard):
    started = yard.board("ensure")
    token, board = yard.token(), psutil.Process(yard.answering_pid())
    assert f" {yard.url()} " in started.out
    assert [yard.get("/api/inbox", each)[0] for each in (None, token)] == [401, 200]
    assert yard.get(f"/?token={token}")[0] == 303
    assert token not in f"{board.cmdline()}{board.environ()}"
    holders = [path for path in made_board_folder().iterdir() if token in path.read_text()]
    assert holders == [yard.file("token")] and holders[0].stat().st_mode & 0o777 == 0o600

    board.suspend()
    assert (yard.ensure()[0], yard.get("/api/inbox", token)[0]) == ("restarted", 200)
    shutil.rmtree(made_board_folder())
    assert yard.ensure()[0] == "replaced"
    assert [yard.get("/api/inbox", each)[0] for each in (token, yard.token())] == [401, 200]


def test_a_named_token_wins_at_a_start_and_not_over_a_running_board(yard, monkeypatch):
    monkeypatch.setenv(tokens.VARIABLE, "too-short")
    refused = yard.board("ensure")
    assert refused.code == 2 and "16 to 512" in refused.err and "too-short" not in refused.err
    named = f"{TOKEN}+/="
    tokens.keep_token(yard.port, None)
    monkeypatch.setenv(tokens.VARIABLE, named)
    url = yard.board("ensure", "--json").json["url"]
    assert url.endswith(f"/?token={quote(named, safe='')}") and yard.get("/api/inbox", named)[0] == 200
    assert named not in str(psutil.Process(yard.answering_pid()).environ())

    monkeypatch.setenv(tokens.VARIABLE, TOKEN[::-1])
    yard.file("token").chmod(0o644)
    again = yard.board("ensure")
    assert f"already running at {url} " in again.out and "keeps its token" in again.err
    assert yard.file("token").stat().st_mode & 0o777 == 0o600


def test_eight_at_once_make_one_token(yard, monkeypatch):
    write = tokens.write_durably
    monkeypatch.setattr(tokens, "write_durably", lambda *args: time.sleep(0.05) or write(*args))
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: tokens.keep_token(yard.port, None), range(8))) == {yard.token()}
    assert tokens.keep_token(yard.port + 1, None) != yard.token()


@pytest.mark.parametrize("action", [[], ["ensure"], ["install-daemon", "--dry-run"]])
@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.touch(),
        lambda path: path.write_bytes(b"\xff" * 40),
        os.mkdir,
        lambda path: path.symlink_to("gone"),
    ],
    ids=["empty", "garbage", "folder", "broken link"],
)
def test_a_damaged_token_file_starts_no_board(yard, monkeypatch, action, damage):
    # A board in the foreground moves this process into its own folder.
    monkeypatch.chdir(made_board_folder())
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: pytest.fail("it must not serve"))
    damage(yard.file("token"))
    answer = yard.board(*action)
    assert (answer.code, yard.started) == (2, [])
    assert str(yard.file("token")) in answer.err and "Delete it" in answer.err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_token_file_is_read_as_editors_save_it(yard, encoding):
    made_board_folder()
    yard.file("token").write_bytes(f"{TOKEN} \r\n".encode(encoding))
    assert tokens.keep_token(yard.port, None) == TOKEN


def test_the_journal_is_a_log_only_while_our_output_goes_there(yard, monkeypatch):
    output = os.fstat(1)
    for inode, expected in ((output.st_ino, True), (output.st_ino + 1, False)):
        monkeypatch.setenv("JOURNAL_STREAM", f"{output.st_dev}:{inode}")
        assert prints_to_a_log(yard.port) is expected
