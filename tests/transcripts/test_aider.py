"""In these histories, `~` stands for the two spaces with which aider ends its own lines."""

import pytest

START = "\n# aider chat started at 2026-12-25 10:00:00\n\n> aider --test-cmd pytest -q --auto-test~\n\n#### Cap it.~\n"


def block(old, new):
    return f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE"


REPLY = f"\nCapped.\n\na.py\n```python\n{block('a', 'b')}\n```\n\n> Tokens: 5 sent~\n"
APPLIED = "> Applied edit to a.py~\n> Commit 3c9d0e1 Cap it~\n"
WORK, REPORT = ["edit a.py", "$ git commit -> 0"], "final: Capped.\n\na.py"


def history(text, line_break="  "):
    return (START + text).replace("~", line_break).encode()


@pytest.mark.parametrize("line_break", ["  ", "", "  \r"])
@pytest.mark.parametrize(
    ("text", "story"),
    [
        (REPLY, [REPORT]),
        (REPLY + APPLIED + "\n#### /commit~\n> Commit 1234567 More~\n", [*WORK, REPORT]),
        (REPLY + APPLIED + "> Running make~\n", [*WORK, "$ make -> unanswered", REPORT]),
        (REPLY + APPLIED + "> Attempt to fix test errors? [Yes]: n~\n", [*WORK, "$ pytest -q -> 1", REPORT]),
        (REPLY + APPLIED + "\n#### /undo~\n> Removed: 3c9d0e1 Cap it~\n", []),
        (REPLY + "> export A=1~\nAll tests pass.~\n> ^C again to exit~\n", [REPORT]),
        ("> litellm.AuthenticationError: no key~\n", ["halt authentication"]),
        ("> litellm.RateLimitError: wait~\n" + REPLY, [REPORT]),
        ("> ^C again to exit~\n\nI will\n", ["says: I will", "halt interrupted"]),
    ],
)
def test_a_reply_stands_after_what_came_of_it(read, line_break, text, story):
    transcript = read(history(text, line_break))
    assert (transcript.format, read.brief(transcript)) == ("aider", ["person: Cap it.", *story])


def test_the_models_markdown_is_not_aiders(read):
    reply = "#### Result\n\n> Applied edit to a.py\n\nDone."
    assert read.story(history(f"\n{reply}\n")) == ["person: Cap it.", f"final: {reply}"]


def test_only_the_block_that_did_not_match_failed(read):
    reply = f"\na.py\n```\n{block('a', 'b')}\n```\nb.py\n```\n{block('c', 'd')}\n```\n\n"
    refusal = "> The LLM did not conform to the edit format.~\n"
    refusal += f"> # 1 SEARCH/REPLACE block failed to match!\n\n{block('c', 'd')}\n\nAll tests pass.~\n"
    transcript = read(history(reply + refusal))
    assert read.brief(transcript)[1:] == ["edit a.py", "edit b.py failed", "final: a.py\nb.py"]
    assert (transcript.events[1].old, transcript.events[1].new) == ("a\n", "b\n")
