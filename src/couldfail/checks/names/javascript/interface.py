"""What a change may have altered of what a JavaScript file offers to others. Rather too much is named."""

import re

from couldfail.checks.names.scope import WORD, lines_above
from couldfail.core.change import FileChange

_DECLARATION = re.compile(
    r"(?:^|\bexport |\bdefault |\bdeclare )(?:async |abstract )?"
    r"(?:function\*?|class|const|let|var|enum|interface|type) +([\w$]+)"
    r"|(?:\b(?:exports|this|prototype)\.|\* as |^import )([\w$]+)(?= *=(?!=)| +from\b|,)"
    r"|^[ \t]++(?>(?:public|static|async|get|readonly) )*+(?!(?:if|for|while|switch|constructor)\b)([\w$]++)"
    r"(?=\??(?:<.*>)?\((?:.*[{:].*)?$|\??: .*;$)",
    re.M,
)
_NAME_LIST = re.compile(r"(?:\b(?:export|import|type)|^(?:const|let|var)|exports\s*=)\s*\{([^{}]*)\}", re.M)
_EXPORTED = re.compile(r"^export (?:[a-z]+ )+?([\w$]+) *[=(<{:]|^export +(?:type +)?\{([^{}]*)\}", re.M)


def differences(change: FileChange) -> tuple[set[str], set[str]]:
    """The names that have gone, and those that may now be called in another way."""
    gone = {
        name
        for each in (_DECLARATION, _NAME_LIST, _EXPORTED)
        for name in _names(each, change.old) - _names(each, change.new)
    }
    headers = lines_above(change.old, change.removed) | lines_above(change.new, change.added)
    return gone, _names(_DECLARATION, "\n".join(headers)) & _names(_DECLARATION, change.old)


def _names(pattern: re.Pattern[str], text: str) -> set[str]:
    return {word for found in pattern.finditer(text) for part in found.groups("") for word in WORD.findall(part)}
