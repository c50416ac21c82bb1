"""Commands as they are typed on this system, for printing."""

import re
import shlex
import sys
from collections.abc import Iterable


def quote(word: str) -> str:
    if sys.platform != "win32":
        return shlex.quote(word)
    if re.fullmatch(r"[\w.:\\/=+*-]+", word):
        return word
    # Double quotes serve both cmd and PowerShell. Backslashes before one are doubled, or they escape it.
    return '"' + re.sub(r'(\\*)("|$)', r"\1\1\2\2", word) + '"'


def command_line(words: Iterable[object]) -> str:
    return " ".join(quote(str(word)) for word in words)
