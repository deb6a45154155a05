"""SQL as text: quoting, and dividing a script into statements."""

from __future__ import annotations

import re

_COMMENT = r"--[^\n]*|/\*.*?\*/"
_QUOTED = r"""\b[eE]'(?:\\.|''|[^'\\])*'|'[^']*'|"[^"]*"|`[^`]*`|(?<![\w$])\$(?P<tag>\w*)\$.*?\$(?P=tag)\$"""
_TOKEN = re.compile(rf"(?P<comment>{_COMMENT})|{_QUOTED}|\w+|\S", re.DOTALL)


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def quote_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def split(script: str) -> list[str]:
    """The statements of a hook or a macro, which lochan takes one at a time.

    A bare COMMIT is left out. dbt sends one before some hooks, and each statement has committed already.
    """
    statements = []
    start, words = 0, list[str]()
    for token in _TOKEN.finditer(script + "\n;"):
        if token[0] == ";":
            if words not in ([], ["commit"]):
                statements.append(script[start : token.start()].strip())
            start, words = token.end(), []
        elif not token["comment"]:
            words.append(token[0].lower())
    return statements
