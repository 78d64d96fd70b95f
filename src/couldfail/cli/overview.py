"""The list of commands that `couldfail --help` prints, and the advice for one that does not exist."""

from difflib import get_close_matches

_EVERYDAY = {
    "verify": "judge the change in this repository",
    "init": "gate an agent with --agent, or write a first couldfail.toml",
    "doctor": 'check that the tests run, and that the gate blocks a false "done"',
    "accept": "answer, as a person, for what is unverified",
    "board": "serve a web page of what needs your decision",
    "log": "list this project's verdicts, newest first",
}
_GROUPS = {
    "Everyday commands": _EVERYDAY,
    "Working with agents": {
        "audit": "compare an agent's report with its own transcript",
        "pause": "let agents stop unjudged for a while",
        "contract": "adopt an edited couldfail.toml",
        "task": "settle a task's checks before the work, and close it on a receipt",
        "lesson": "tell agents what earlier incidents taught",
    },
    "Judging other claims": {
        "prove": 'judge "fixed", "cannot reproduce" or "root cause", or run a drill',
        "watch": 'judge "all healthy" by polling a command, a URL or a heartbeat',
        "incident": "report a fault that only evidence can dismiss or close",
        "lint": "find code that can report success whatever happened",
        "score": "grade products by running their tests",
    },
    "Many agents and machines": {
        "resume": "list a task's stages, and what comes next",
        "gates": "show whether a batch's gates could have rejected anything",
        "pr": "in CI, judge a pull request, honour approvals and comment on it",
        "submit": "have a worker verify a pushed commit",
        "worker": "verify submitted commits in a sandbox, and sign the receipts",
    },
    "Records and upkeep": {
        "receipt": "show, check or rerun a signed verdict",
        "results": "count the tests in a test report",
        "gc": "free the disk space of unused scratch copies",
    },
    "Started by other programs": {
        "hook": "answer an agent's or git's hook; `init --agent` installs it",
        "mcp": "serve verdicts to an agent over MCP",
    },
}
_HEAD = """\
usage: couldfail [-C DIR] COMMAND ...

Judge a claim of "done": run the checks, and show that they could have failed.
To start, run `couldfail verify` in a git repository. It needs no set-up.
"""
_FOOT = """\
Options:
  -C DIR      run as if started in DIR
  --version   print the version
  -h, --help  print this; after a command, print that command's flags

Exit codes: 0 supported, 1 contradicted, 2 wrong usage or bad configuration,
3 unverified.
"""


def all_commands() -> str:
    return "\n".join([_HEAD, *map(_group, _GROUPS), _FOOT])


def everyday_commands() -> str:
    return "\n".join([_HEAD, _group(next(iter(_GROUPS)))])


def not_a_command(word: str) -> str:
    names = [name for group in _GROUPS.values() for name in group]
    if nearest := get_close_matches(word.lower(), names, n=1, cutoff=0.7):
        return f"{word!r} is not a command; did you mean `{nearest[0]}`?"
    return f"{word!r} is not a command; the everyday ones are {', '.join(_EVERYDAY)}"


def _group(title: str) -> str:
    return f"{title}:\n" + "".join(f"  {name:10}  {summary}\n" for name, summary in _GROUPS[title].items())
