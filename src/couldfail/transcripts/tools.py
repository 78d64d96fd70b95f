"""What a tool does, told from its name and arguments, whichever agent it belongs to."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import Any

import msgspec

from couldfail.transcripts.lenient import ANYTHING, decode, first_text, text_of
from couldfail.transcripts.patches import Change, changes_in_patch, unknown_content


class ToolKind(Enum):
    SHELL = auto()
    WATCH = auto()
    POLL = auto()
    KILL = auto()
    WRITE = auto()
    REPLACE = auto()
    DELETE = auto()
    EDITOR = auto()
    PATCH = auto()
    SEARCH = auto()
    READ = auto()
    BOOKKEEPING = auto()
    DELEGATE = auto()
    FOLLOW_UP = auto()
    FINISH = auto()
    OTHER = auto()


_NAMES = {
    ToolKind.SHELL: """bash shell sh shellcommand execcommand localshell containerexec runshellcommand executebash
        terminal runcommand executecommand runterminalcmd runterminalcommand runinterminal bashcommand runbash runshell
        executeshell powershell cmd""",
    ToolKind.WATCH: "monitor",
    ToolKind.POLL: """bashoutput taskoutput agentoutputtool writestdin readbackgroundoutput readbash writebash
        readpowershell writepowershell""",
    ToolKind.KILL: "killshell killbash taskstop stopbash stoppowershell",
    ToolKind.WRITE: "write writefile writetofile createfile create savefile",
    ToolKind.REPLACE: """edit multiedit notebookedit replace editfile strreplace searchreplace replaceinfile
        replacestringinfile""",
    ToolKind.DELETE: "delete deletefile removefile",
    ToolKind.EDITOR: "strreplaceeditor strreplacebasededittool fileeditor texteditor",
    ToolKind.PATCH: "applypatch",
    ToolKind.SEARCH: """grep glob grepsearch searchfilecontent searchfiles filesearch findfiles findfile grepfiles
        codebasesearch searchdir searchfile ripgrep rg find semanticsearch""",
    ToolKind.READ: """read readfile readmanyfiles view viewfile viewimage openfile notebookread ls listdir listdirectory
        listfiles webfetch websearch googlewebsearch fetch lsp listmcpresources listmcpresourcetemplates
        readmcpresource listmcpresourcestool readmcpresourcetool open goto scrollup scrolldown filemap list
        codesearch readlints listcodedefinitionnames fetchcopilotclidocumentation""",
    ToolKind.BOOKKEEPING: """todowrite todoread writetodos updateplan updatetopic taskcreate taskupdate tasklist taskget
        tasktracker askuserquestion askuser requestuserinput enterplanmode exitplanmode toolsearch skill activateskill
        slashcommand think wait waitagent closeagent listagents resumeagent interruptagent savememory schedulewakeup
        croncreate cronlist crondelete listbackgroundprocesses sleep reportintent updatetodo listbash listpowershell
        readagent question askquestion await awaitshell createplan switchmode""",
    ToolKind.DELEGATE: "task agent spawnagent invokeagent delegatetoagent",
    ToolKind.FOLLOW_UP: "sendmessage sendinput followuptask",
    ToolKind.FINISH: "finish submit completetask attemptcompletion finalanswer marktaskcomplete taskcomplete",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_SHELLS = ("bash", "sh", "zsh", "dash", "fish", "pwsh", "powershell", "cmd")
_QUOTED = r"""'[^']*+'|"(?>[^"\\]++|\\.)*+"|\\."""
_PATHS = (
    "file_path",
    "path",
    "filePath",
    "notebook_path",
    "absolute_path",
    "absolutePath",
    "target_file",
    "filename",
    "file",
)
_OLD = ("old_string", "old_str", "oldString", "old_text", "oldText", "old", "search")
_NEW = ("new_string", "new_str", "newString", "new_text", "newText", "new", "replace")
_CONTENT = ("content", "file_text", "contents", "text")


@lru_cache(maxsize=256)
def kind_of(name: str) -> ToolKind:
    return _KINDS.get(name.lower().removeprefix("functions.").replace("_", "").replace(".", ""), ToolKind.OTHER)


def script_of(arguments: dict[str, Any]) -> str:
    for key in ("command", "cmd", "commands", "script", "keystrokes", "input"):
        value = arguments.get(key)
        if isinstance(value, str):
            return value
        if isinstance(value, list):
            words = [str(word) for word in value]
            return "\n".join(words) if key == "commands" else script_in_words(words)
    return ""


def script_in_words(words: list[str]) -> str:
    if len(words) >= 3 and words[-2].lower() in ("-c", "-lc", "-ic", "-command", "/c"):
        program = words[0].replace("\\", "/").rpartition("/")[2].lower().removesuffix(".exe")
        if program in _SHELLS:
            return words[-1]
    if len(words) == 1:
        return words[0]
    import shlex

    return shlex.join(words)


def script_in_line(line: str) -> str:
    """Takes the `bash -lc '...'` off a command that was written down as one line."""
    program, _, rest = line.partition(" ")
    if program.rpartition("/")[2] not in _SHELLS or not rest.startswith(("-c ", "-lc ")):
        return line
    words = words_of(line)
    return words[2] if len(words) == 3 else line


def words_of(line: str) -> list[str]:
    """As a shell splits them. shlex reads one character at a time, and a line may hold a whole file."""
    words = re.findall(rf"""(?s)(?>{_QUOTED}|[^\s'"\\]++)++""", line)
    return [re.sub(f"(?s){_QUOTED}", _unquoted, word) for word in words]


def _unquoted(found: re.Match[str]) -> str:
    piece = found[0]
    if piece[0] == '"':
        return re.sub(r'\\(["\\$`])', r"\1", piece[1:-1])
    return piece[1:-1] if piece[0] == "'" else piece[1]


def path_of(arguments: dict[str, Any]) -> str:
    return first_text(arguments, *_PATHS)


def subject_of(arguments: dict[str, Any]) -> str:
    named = first_text(arguments, *_PATHS, "url", "prompt", "message", "query", "code", "input")
    return named or (msgspec.json.encode(arguments).decode()[:300] if arguments else "")


def arguments_in(value: Any) -> dict[str, Any]:
    """Arguments come as an object, as its JSON, or as the bare text of a free-form tool."""
    if isinstance(value, str):
        try:
            value = decode(ANYTHING, value) if value.lstrip()[:1] == "{" else {"input": value}
        except msgspec.DecodeError:
            return {"malformed": value}
    return value if isinstance(value, dict) else {}


def report_in(arguments: dict[str, Any]) -> str:
    """The words that a finishing tool was given."""
    result = arguments.get("result")
    if isinstance(result, dict):
        return first_text(result, "response") or text_of(result)
    return first_text(arguments, "message", "result", "answer", "final_answer", "summary", "final_thought")


def changes_by(kind: ToolKind, arguments: dict[str, Any], line: int) -> Iterator[Change]:
    path = path_of(arguments)
    if kind is ToolKind.PATCH:
        yield from changes_in_patch(first_text(arguments, "input", "patch", "command", "patchText"))
    elif not path:
        return
    elif kind is ToolKind.DELETE:
        yield path, None, None
    elif kind is ToolKind.WRITE or arguments.get("command") == "create":
        yield path, None, first_text(arguments, *_CONTENT)
    elif arguments.get("command") == "insert":
        yield path, "", first_text(arguments, "new_str", "insert_text") or "\n"
    else:
        several = arguments.get("edits")
        for edit in several if isinstance(several, list) else [arguments]:
            if isinstance(edit, dict) and any(key in edit for key in _OLD):
                old, new = first_text(edit, *_OLD), first_text(edit, *_NEW)
                # Replacing nothing creates the file.
                yield path, old or None, new
            else:
                yield path, unknown_content("before line", line), _new_text(arguments, line)


def _new_text(arguments: dict[str, Any], line: int) -> str:
    if arguments.get("edit_mode") == "delete":
        return ""
    return first_text(arguments, "new_source", "code_edit", *_NEW, *_CONTENT) or unknown_content("after line", line)
