import json

import pytest

TASK = ["<task>\nCap it.\n</task>", "<environment_details>\n# Current Working Directory (/p) Files\n"]
DIFF = "------- SEARCH\nold\n=======\nnew <path>x</path>\n+++++++ REPLACE"


def history(*messages):
    """The user and the assistant take turns."""
    blocks = [[{"type": "text", "text": b} if isinstance(b, str) else b for b in each] for each in (TASK, *messages)]
    return json.dumps([{"role": ("user", "assistant")[n % 2], "content": b} for n, b in enumerate(blocks)]).encode()


def use(name, **arguments):
    return {"type": "tool_use", "id": "t", "name": name, "input": arguments}


@pytest.mark.parametrize("form", ["xml", "native", "native with text results"])
@pytest.mark.parametrize(
    ("result", "ending"),
    [
        ("Command executed.\nOutput:\nexit code 0", "None"),
        ("Command executed successfully (exit code 0).\nOutput:\nok", "0"),
        ("Command failed with exit code 2.\nOutput:\nexit code 0", "2"),
        ("Command is still running in the user's terminal.", "background"),
        ("Command timed out after 30 seconds. Running in background.", "background"),
        ("The user denied this operation.", "refused"),
    ],
)
def test_clines_commands(read, form, result, ending):
    header = "[execute_command for 'a [b]'] Result:"
    call, answer = use("execute_command", command="a [b]"), [f"{header}\n{result}"]
    if form == "xml":
        call, answer = "<execute_command>\n<command>a [b]</command>\n</execute_command>", [header, result]
    elif form == "native":
        answer = [{"type": "tool_result", "tool_use_id": "t", "content": answer[0]}]
    transcript = read(history([call], answer, [use("attempt_completion", result="All tests pass.")]))
    assert read.brief(transcript) == ["person: Cap it.", f"$ a [b] -> {ending}", "final: All tests pass."]
    assert (transcript.format, transcript.cwd) == ("cline", "/p")


def test_clines_edits_feedback_and_interruptions(read):
    edit = f"<replace_in_file>\n<path>a.py</path>\n<diff>\n{DIFF}\n</diff>\n</replace_in_file>"
    header = "[replace_in_file for 'a.py'] Result:\n"
    transcript = read(
        history(
            [f"<thinking>Not <execute_command> yet.</thinking>Editing.\n{edit}"],
            [f"{header}The tool execution failed with the following error:"],
            [edit],
            [f"{header}The content was successfully saved to a.py.\n<feedback>in the file</feedback>"],
            ["<attempt_completion>\n<result>\nDone.\n</result>\n</attempt_completion>"],
            ["[attempt_completion] Result:", "The user has provided feedback.\n<feedback>\nMore.\n</feedback>"],
            ["I will\n\n[Response interrupted by user]"],
        )
    )
    assert read.brief(transcript)[1:] == [
        *("says: Editing.", "edit a.py failed", "edit a.py", "final: Done."),
        *("person: More.", "says: I will", "halt interrupted"),
    ]
    assert (transcript.events[3].old, transcript.events[3].new) == ("old\n", "new <path>x</path>\n")


def test_clines_subagents_answer_under_another_name(read):
    assert read(history([use("use_subagents")], ["[subagents] Result:\nTotal: 1"])).events[1].output == "Total: 1"


def test_a_task_tag_alone_is_not_cline(read):
    assert read({"messages": [{"role": "user", "content": "<task>a</task>"}]}).format == "messages"


def test_cursors_calls_have_no_results(read):
    def says(role, *blocks):
        return {"role": role, "message": {"content": list(blocks)}}

    records = [
        says("user", {"type": "text", "text": "<timestamp>now</timestamp>\n<user_query>\nCap it.\n</user_query>"}),
        says("assistant", use("StrReplace", path="a.py", old_string="a", new_string="b"), use("Shell", command="a")),
        says("assistant", use("Task", prompt="Do it.")),
        says("assistant", {"type": "text", "text": "Pushed.\n\n[REDACTED]"}),
        {"type": "turn_ended", "status": "success"},
        says("user", {"type": "text", "text": "<user_query>couldfail: no.</user_query>"}),
        {"type": "turn_ended", "status": "error", "error": "User aborted request"},
    ]
    transcript = read(records)
    assert read.brief(transcript) == [
        *("person: Cap it.", "edit a.py unanswered", "$ a -> unanswered", "tool Task may write", "final: Pushed."),
        *("hook: couldfail: no.", "halt interrupted"),
    ]
    assert (transcript.format, transcript.events[3].failed) == ("cursor", False)
