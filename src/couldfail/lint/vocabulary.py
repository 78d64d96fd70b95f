"""What names and literal values say: success, failure, nothing, a log line, a clean-up."""

import re
from functools import lru_cache

from couldfail.core.text import word_set
from couldfail.lint.code_file import links, own, path_of, plain
from couldfail.syntax.testcases.tree import Node, called

_SUCCESS = word_set("completed complete success successful succeeded successfully done finished ok passed solved")
_FAILURE = word_set(
    "fail failed failure failures fails error errors errored err errorf exception aborted abort fatal unavailable "
    "unreachable incomplete invalid denied rejected reject timeout exhausted cancelled canceled unable cannot "
    "unverified degraded blocked unhealthy"
)
_DOUBT = _FAILURE | word_set("not no never partial partially already skipped skipping if when until nothing")
ACTS = word_set("send execute post create upload commit submit insert request")
_STATUS = word_set("status state outcome phase result verdict stage conclusion")
_FLAGS = word_set("success ok succeeded successful completed done passed finished complete")
_FILLER = word_set(
    "status state task run job agent result outcome phase is as mark set k exit code type event step workflow tool "
    "execution was has new with emit report notify on"
)
_WRAPPERS = word_set(
    "Ok Some resolve to_string to_owned into from dumps stringify json Json str String format Sprintf dict "
    "JSONResponse jsonify clone"
)
_EMPTY_MAKERS = word_set(
    "list dict set tuple frozenset str bytes Map Set Array default DataFrame OrderedDict defaultdict empty"
)
_CONTAINERS = word_set("Vec String HashMap HashSet BTreeMap BTreeSet VecDeque Map")
_LOGGERS = word_set("log logger logging console slog tracing warnings klog glog logrus zap printer traceback stderr")
_LOG_CALLS = word_set(
    "print println eprintln eprint printf fprintf fprintln pprint echo secho debug info warn warning trace "
    "debugf infof warnf exception"
)
_EXITS = word_set("exit _exit Exit panic Fatal Fatalf Fatalln fatal abort bail unreachable reject todo unimplemented")
_CLEANUP = word_set(
    "close aclose closing remove unlink rmtree rmdir rm kill killpg terminate cancel abort disconnect shutdown stop "
    "cleanup clean dispose destroy release unlock rollback flush teardown unsubscribe unregister detach quit del "
    "drop exit aexit finalize drain unmount wake delete"
)
_TELEMETRY = word_set(
    "telemetry span metric metrics analytics tracer posthog sentry statsd progress spinner "
    "emit typing otel tracing cost usage"
)
_INCIDENTAL = word_set(
    "str repr len int float bool list dict set tuple isinstance hasattr getattr setattr type format join get items "
    "keys values append push strip trim split lower upper startswith endswith sleep exists to_string clone into "
    "String Sprintf Ok Some Error range enumerate sorted min max is_file as_ref as_str lock setTimeout Sleep "
    "delattr lstrip rstrip"
)


@lru_cache(maxsize=65_536)
def words(name: str) -> tuple[str, ...]:
    """`callLLMOnce` and `call_llm_once` have the same."""
    return tuple(word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name[:400]))


def says(name: str, vocabulary: frozenset[str]) -> bool:
    return not vocabulary.isdisjoint(words(name))


def core(value: Node) -> Node:
    """The value inside `Ok(…)`, `"…".to_string()`, `&T{…}` and Go's `…, nil`."""
    while True:
        value = plain(value)
        if value.kind == "unary" and value.value == "&":
            value = value.kids[0]
        elif value.kind == "list" and len(value.kids) > 1 and value.place.kind() == "expression_list":
            if value.kids[-1].key != "const:'null'()":
                return value
            value = value.kids[0]
        elif called(value) in _WRAPPERS and (value.args or (value.kids[0].kids and len(value.kids) == 1)):
            value = value.args[0] if value.args else value.kids[0].kids[0]
        else:
            return value


def is_empty(value: Node) -> bool:
    value = core(value)
    if value.kind in ("const", "str", "num"):
        return value.value in ("", "[]", "{}") if value.kind == "str" else value.value in ("null", "undefined", "0")
    if value.kind in ("list", "pair", "keyword"):
        return all(is_empty(kid) for kid in (value.kids if value.kind == "list" else value.kids[-1:]))
    name = called(value) or value.value
    if name == "new":
        return says(path_of(value), frozenset(map(str.lower, _CONTAINERS))) and not value.args
    if value.kind == "call" and name == "make":
        return True
    return value.kind in ("call", "attr") and name in _EMPTY_MAKERS and len(value.kids) == 1


def is_status(name: str) -> bool:
    return bool(words(name)) and words(name)[-1] in _STATUS


def is_flag(name: str) -> bool:
    return names_success(name) and says(name, _FLAGS)


def names_success(name: str) -> bool:
    """`COMPLETED`, `StatusDone`, `mark_complete`; not `completed_steps` nor `chat_complete`."""
    return says(name, _SUCCESS) and all(word in _SUCCESS or word in _FILLER for word in words(name))


def tells_success(text: str) -> bool:
    if re.fullmatch(r"\w+", text):
        return names_success(text)
    said = words(re.sub(r"\{[^}]*\}|%\w|\\n", " ", text))
    if not said or len(said) > 12 or not _DOUBT.isdisjoint(said):
        return False
    return said[0] in _SUCCESS - {"complete"} or said[-1] in _SUCCESS or not _SUCCESS.isdisjoint(said[1:3])


def entries(value: Node) -> list[tuple[str, Node]]:
    """The named parts of a mapping, a struct or a call."""
    found = []
    for kid in value.kids:
        if kid.kind == "keyword":
            found.append((kid.value, kid.kids[0]))
        elif kid.kind == "pair" and len(kid.kids) == 2:
            found.append((kid.kids[0].value, kid.kids[1]))
    return found


def is_constant(value: Node, text: str) -> bool:
    return value.kind == "const" and value.value == text


def claims(name: str, value: Node) -> bool:
    """Whether giving this field this value states success."""
    if value.kind == "const":
        return is_flag(name) if value.value == "true" else value.value == "false" and words(name) == ("is", "error")
    return is_status(name) and is_success(value)


def is_success(value: Node) -> bool:
    """Whether it states success in so many words. A bare `true` does not."""
    value = core(value)
    if value.kind in ("str", "template"):
        return tells_success(value.value)
    if value.kind == "attr":
        if value.value == "value":
            return is_success(value.kids[0])
        return names_success(value.value) and (
            value.value.isupper()
            or value.kids[0].value[:1].isupper()
            or (len(words(value.value)) > 1 and value.value[0].isupper())
        )
    if value.kind == "name":
        return value.value[0].isupper() and names_success(value.value)
    if value.kind == "token_tree":
        return bool(re.search(r'"(success|ok)":\s*true|"status":\s*"(ok|success|completed|done)"', value.text))
    if value.kind not in ("list", "call") or called(value) == "get":
        return False
    named = entries(value)
    if verdicts := [(name, each) for name, each in named if is_flag(name) or words(name)[-1:] in (("status",),)]:
        return all(claims(name, each) for name, each in verdicts)
    if any(claims(name, each) for name, each in named):
        return True
    if value.kind == "list":
        if value.value and names_success(re.split(r"::|\.", value.value)[-1]):
            return True
        if value.place.kind() in ("expression_list", "tuple", "tuple_expression"):
            return any(map(is_success, value.kids[:2])) and not any(map(is_failure, value.kids))
        texts = [each for name, each in named if name.lower() in ("content", "text", "message", "output")]
        return any(map(is_success, texts or [kid for kid in value.kids[:1] if kid.kind == "list"]))
    builds = says(path_of(value), _STATUS | {"response", "report"})
    return (names_success(called(value)) and (builds or value.kids[0].value[:1].isupper()) and bool(value.args)) or (
        builds and any(is_success(each) for each in value.args[:2])
    )


def is_failure(value: Node) -> bool:
    """Whether anything in it speaks of failure."""
    for part in own(value):
        if part.kind in ("str", "template", "name", "attr", "keyword", "list"):
            if says(part.value, _FAILURE) or re.match(r"(?i)could ?n[o']t", part.value):
                return True
        elif is_constant(part, "false"):
            return True
    return False


def refuses(value: Node) -> bool:
    """Whether a returned value says outright that the work failed."""
    value = core(value)
    if value.kind in ("str", "template"):
        return not _FAILURE.isdisjoint(words(value.value)[:2])
    named = entries(value) if value.kind in ("list", "call") else []
    return is_constant(value, "false") or any(
        is_failure(each) for name, each in named if is_flag(name) or is_status(name)
    )


def is_log(node: Node) -> bool:
    node = plain(node)
    if node.kind != "call":
        return False
    name = called(node)
    if name in _EXITS:
        return False
    return name.lower() in _LOG_CALLS or says(path_of(node), _LOGGERS) or (name == "error" and node.value == "!")


def ends_in_failure(node: Node) -> bool:
    """Whether this one node raises, or ends the process with an error."""
    if node.kind in ("raise", "assert", "try_expression"):
        return True
    return called(node) in _EXITS and not (node.args and node.args[0].key == "num:'0'()")


def gives_up(body: Node) -> bool:
    """Whether a branch raises, or returns or records a failure."""
    for part in own(body):
        if ends_in_failure(part):
            return True
        if part.kind == "return" and part.kids and (is_failure(part) or _is_exit_code(part.kids[0])):
            return True
        if part.kind == "assign" and is_failure(part) and not is_empty(part.kids[1]):
            return True
        if part.kind == "call" and says(path_of(part), _FAILURE) and not is_log(part):
            return True
    return False


def _is_exit_code(value: Node) -> bool:
    return value.kind == "num" and value.value != "0"


def is_telemetry(name: str) -> bool:
    return says(name, _TELEMETRY - {"emit", "typing", "progress"})


def is_cleanup(name: str) -> bool:
    return says(name, _CLEANUP) or says(name, _TELEMETRY)


def is_incidental(call: Node) -> bool:
    """A call that is not the work: a conversion, a log line, a pause."""
    if called(call).endswith(("Error", "Exception")) or called(call) in ("Path", "cast"):
        return True
    if called(call) == "get":
        return not says(path_of(call), word_set("requests httpx http client session axios reqwest api store db redis"))
    builtin = call.kids[0].kind == "name" and called(call) in ("next", "any", "all", "sum", "zip", "map")
    return builtin or called(call) in _INCIDENTAL or is_log(call)


def work_in(calls: list[Node]) -> list[Node]:
    return [call for call in calls if not is_incidental(call)]


def only_tidies(node: Node) -> bool:
    """Whether each thing that it does is a clean-up, a log line or a measurement."""
    outermost = []
    pending = [node]
    while pending:
        part = pending.pop()
        if part.kind == "call" and not is_incidental(part):
            outermost.append(part)
        elif not is_log(part):
            pending += part.kids[1:] if part.kind == "if" else part.kids
    tidy = [call for call in outermost if is_cleanup(path_of(call)) or _waits_for_cleanup(call)]
    waits = [call for call in outermost if called(call).lower() in ("wait", "join", "wait_for", "communicate")]
    return len(set(tidy + (waits if tidy else []))) == len(outermost)


def _waits_for_cleanup(call: Node) -> bool:
    return any(each.kind == "call" and is_cleanup(called(each)) for link in links(call) for each in link.kids[1:])
