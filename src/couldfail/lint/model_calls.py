"""Recognises a call to a language model, by its SDK, its address or its names."""

import re

from couldfail.core.text import word_set
from couldfail.lint.code_file import Unit, path_of
from couldfail.lint.vocabulary import entries, says, words
from couldfail.syntax.testcases.tree import Node, called

MODELS = word_set(
    "llm llms model lm openai anthropic claude gpt chatgpt gemini genai ollama litellm mistral cohere groq bedrock "
    "provider ai completion completions"
)
VERBS = word_set(
    "call acall invoke ainvoke complete acomplete completion acompletion chat achat generate agenerate ask aask "
    "query predict apredict stream astream send prompt request respond response aresponse infer reply"
)
_REQUESTS = VERBS - {"response", "aresponse", "reply"}
_AMBIGUOUS = word_set("model provider completion completions")
_PADDING = word_set("a async sync the api once safe safely try do raw to from impl")
_NOT_A_REQUEST = word_set(
    "format build parse validate convert is has supports count log print id name config settings params args event "
    "handle on emit mock fake dump schema type error input context counter set add extract prepare process "
    "template cost token usage started failed completed hook hooks chunk new get"
)
_SDK = re.compile(
    r"(^|\.)(completions?|messages|responses|chat|embeddings)\.(a?create|a?stream|parse|new(streaming)?|createstream)$"
    r"|(^|\.)(a?generatecontent\w*|(generate|stream)(text|object)|(create|get)?chatcompletions?(stream)?|acompletion"
    r"|createcompletion|invokemodel\w*|converse(stream)?|generatefromsingleprompt)$"
    r"|(^|\.)(runner|agent)\.(a?run(sync|streamed|stream)?|prompt|a?invoke|a?chat)$|(^|\.)chain\.a?invoke$"
)
_ADDRESS = re.compile(
    r"/chat/completions|/v1/(messages|responses|complet|chat)|/api/(chat|generate)\b|:(stream)?[gG]enerateContent"
    r"|api\.(openai|anthropic|mistral|groq|cohere|deepseek)\.|openrouter\.ai"
)
_SENDS = word_set("post Post fetch urlopen request Do send send_json stream")
_ASKS = word_set("complete acomplete completion chat achat")


def names_a_model_call(name: str) -> bool:
    """`call_model`, `llmComplete`, `get_llm_response`, `summarize_with_ai`; not `generate_model_schema`."""
    said = tuple(word for word in words(name) if word not in _PADDING)
    if len(said) < 2 or says(name, _NOT_A_REQUEST - {"get"}):
        return False
    if said[0] == "get":
        return len(said) == 3 and said[1] in MODELS and said[2] in ("response", "reply", "answer", "completion")
    if len(said) == 2:
        return (said[0] in _REQUESTS and said[1] in MODELS) or (said[0] in MODELS and said[1] in _REQUESTS)
    return said[0] in _REQUESTS and (not (MODELS - _AMBIGUOUS).isdisjoint(said) or said[1:3] == ("model", "with"))


def sends(call: Node) -> bool:
    return called(call) in _SENDS


def calls_model(call: Node, unit: Unit, addressed: bool) -> bool:
    """`addressed`: the function holds a provider's address."""
    name = called(call)
    if not name or call.value == "!":
        return False
    path = path_of(call)
    given = {
        key.lower()
        for each in (call, *(kid for kid in call.kids[1:3] if kid.kind == "list"))
        for key, _ in entries(each)
    }
    if name[0].isupper() and unit.file.dialect.capitals_construct:
        return False
    if _SDK.search(path.lower().replace("_", "")):
        # Text messages are sent with `messages.create` too.
        return "to" not in given and not path.endswith("messages.Create")
    if names_a_model_call(name) or (
        words(name) in (("llm",), ("model",), ("lm",)) and call.args and unit.file.dialect.callable_objects
    ):
        return True
    if name in _SENDS and addressed:
        return True
    if says(name, _NOT_A_REQUEST):
        return False
    if "model" in given and not given.isdisjoint(("messages", "prompt", "contents")):
        return says(name, VERBS | word_set("create post run"))
    receiver = path.rpartition(".")[0].rpartition(".")[2]
    if says(receiver, MODELS) and words(receiver)[-1] in MODELS | {"client", "api", "service", "backend", "sdk"}:
        return _asks(name) or name.lower() in (
            "run",
            "next",
            "plan",
            "decide",
            "think",
            "next_action",
        )
    if says(name, VERBS) and says(receiver, word_set("client backend")) and name.lower() in _ASKS | {"generate", "ask"}:
        return True
    asked = any(says(each.value, word_set("prompt messages")) for each in call.args if each.kind in ("name", "attr"))
    return asked and name.lower() in _ASKS | {"generate", "ask", "invoke", "ainvoke", "predict"}


def _asks(method: str) -> bool:
    """`generate_text` and `get_response` do; `cancel_response` does not."""
    said = [word for word in words(method) if word not in ("a", "async", "get", "aget", "create", "embed", "do")]
    return bool(said) and said[0] in VERBS and "model" not in said


def holds_address(unit: Unit) -> bool:
    """In its own text, or in a constant that it sends to."""
    requests = [call for call in unit.kinds["call"] if sends(call)]
    parts = (part for call in requests for origin in unit.origins(call) for part in origin.walk())
    return any(
        _ADDRESS.search(part.value)
        if part.kind in ("str", "template")
        else says(part.value, MODELS) and says(part.value, word_set("url endpoint base"))
        for part in parts
    )
