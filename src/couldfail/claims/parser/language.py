"""Whether a report is in another language than English. Every stop asks, so this has to be quick."""

import re

from couldfail.claims.parser.vocabulary import word_set

_ENGLISH = word_set("the and is are was were to of it that this with for not now all has have i you be on")
_OTHERS = word_set(
    """der das und ist sind wurde wurden nicht alle jetzt ich habe den mit auf ein eine
    el la los las que del una todos todas las ahora se por para pruebas est\u00e1 y
    le les des est sont une tous maintenant et pas dans avec j du
    os foi foram n\u00e3o agora um uma testes da e il gli sono tutti che di ho ora della
    het een zijn niet nu ik heb van en och att alla \u00e4r og er alle
    jest nie wszystkie oraz na je jsou v\u0161echny ve bir t\u00fcm i\u00e7in dan yang semua sudah telah"""
)
_CODE = r"(?s)```.*?```|`[^`\n]*`|\"[^\"\n]*\"|[!-~]*[/_@=][!-~]*"
_READ_CHARACTERS = 4000
_LAST_LATIN = "\u024f"


def is_foreign(report: str) -> bool:
    """Code and quoted text say nothing of the language around them."""
    start = report[:_READ_CHARACTERS].lower()
    if start.isascii() and _OTHERS.isdisjoint(start.split()):
        return False
    words = re.findall(r"[^\W\d_]+", re.sub(_CODE, " ", start))
    english, accented = sum(word in _ENGLISH for word in words), [word for word in words if not word.isascii()]
    # Some scripts put no blank between words, so theirs are counted by letters.
    in_other_scripts = sum(letter > _LAST_LATIN for word in accented for letter in word)
    signs = sum(word in _OTHERS for word in words) + len(accented) + in_other_scripts // 3
    return signs >= 2 and signs > 2 * english and 8 * signs > len(words)
