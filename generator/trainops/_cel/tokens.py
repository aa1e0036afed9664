"""Splits an expression into tokens, and reads its literals."""

from __future__ import annotations

import math
import re
from typing import Literal, NamedTuple

from trainops._cel.errors import CelCompileError
from trainops._cel.values import Uint

_TOKEN = re.compile(
    r"""
      (?P<space>  [ \t\r\n\f]+ | //[^\n]* )
    | (?P<number> [0-9]*\.[0-9]+(?:[eE][-+]?[0-9]+)? | [0-9]+[eE][-+]?[0-9]+ | (?:0x[0-9a-fA-F]+|[0-9]+)[uU]? )
    | (?P<quote>  [bB]?[rR]? (?:'{3}|"{3}|'|") )
    | (?P<word>   [A-Za-z_][A-Za-z0-9_]* )
    | (?P<sign>   [=!<>]= | && | \|\| | [-+*/%!<>?:.,()\[\]{}] )
    """,
    re.VERBOSE,
)
_ESCAPE = (
    r"(?s)\\(?:[xX](?P<byte>[0-9a-fA-F]{2})|(?P<octal>[0-3][0-7]{2})|(?P<point>u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})|.)"
)
_SIMPLE_ESCAPES = dict(zip("abfnrtv\\?\"'`", "\a\b\f\n\r\t\v\\?\"'`", strict=True))
_KEYWORD_VALUES = {"true": True, "false": False, "null": None}
_MEANT_SIGNS = {"=": "==", "&": "&&", "|": "||"}
_MOST_DIGITS = 100


class Token(NamedTuple):
    kind: Literal["number", "literal", "word", "sign", "end"]
    text: str
    offset: int
    value: object = None  # of a literal


def tokenize(source: str) -> list[Token]:
    """Raises CelCompileError."""
    tokens = []
    offset = 0
    while offset < len(source):
        match = _TOKEN.match(source, offset)
        if not match:
            raise _stray_character(source[offset], offset)
        text = match[0]
        if match["quote"]:
            tokens.append(_quoted(source, text, offset))
            text = tokens[-1].text
        elif text in _KEYWORD_VALUES:
            tokens.append(Token("literal", text, offset, _KEYWORD_VALUES[text]))
        elif match["sign"] or text == "in":
            tokens.append(Token("sign", text, offset))
        elif match["word"]:
            tokens.append(Token("word", text, offset))
        elif match["number"]:
            tokens.append(Token("number", text, offset))
        offset += len(text)
    return [*tokens, Token("end", "", len(source.rstrip()))]


def number_value(token: Token, sign: int) -> int | float:
    """The sign belongs to the literal, or the smallest int could not be written."""
    digits = token.text.rstrip("uU")
    value: int | float
    if digits.startswith("0x"):
        value = sign * int(digits, 16)
    elif digits.isdigit() and len(digits) < _MOST_DIGITS:
        value = sign * int(digits)
    else:
        value = sign * float(digits)
    if isinstance(value, float):
        fits = math.isfinite(value) and not digits.isdigit()
    elif digits != token.text:
        value = Uint(value)
        fits = 0 <= value < 2**64
    else:
        fits = -(2**63) <= value < 2**63
    if not fits:
        raise CelCompileError("the number does not fit in 64 bits", token.offset)
    return value


def _stray_character(character: str, offset: int) -> CelCompileError:
    help = ""
    if character in _MEANT_SIGNS:
        help = f"write `{_MEANT_SIGNS[character]}`"
    return CelCompileError(f"syntax error: CEL has no `{character}`", offset, help)


def _quoted(source: str, opening: str, offset: int) -> Token:
    quote = opening.lstrip("bBrR")
    is_raw = "r" in opening.lower()
    is_bytes = "b" in opening.lower()
    character = r"[^\r\n]"
    if len(quote) == 3:
        character = r"[\s\S]"
    if not is_raw:
        character = rf"(?:\\.|(?!\\){character})"
    match = re.compile(f"({character}*?){quote}").match(source, offset + len(opening))
    if not match:
        raise CelCompileError("syntax error: the string is not closed", offset, f"end it with {quote}")
    content = re.sub(r"\r\n?", "\n", match[1])
    if is_bytes:
        content = content.encode().decode("latin-1")  # one character for each byte
    if not is_raw:
        content = re.sub(_ESCAPE, lambda escape: _unescaped(escape, is_bytes, offset), content)
    text = source[offset : match.end()]
    if is_bytes:
        return Token("literal", text, offset, content.encode("latin-1"))
    return Token("literal", text, offset, content)


def _unescaped(escape: re.Match[str], is_bytes: bool, offset: int) -> str:
    if escape["byte"]:
        return chr(int(escape["byte"], 16))
    if escape["octal"]:
        return chr(int(escape["octal"], 8))
    if escape["point"] and not is_bytes:
        point = int(escape["point"][1:], 16)
        if point < 0xD800 or 0xDFFF < point <= 0x10FFFF:
            return chr(point)
    letter = escape[0].removeprefix("\\")
    if letter not in _SIMPLE_ESCAPES:
        help = "double the backslash, or put `r` before the opening quote"
        raise CelCompileError(f"syntax error: a string has no escape `{escape[0]}`", offset, help)
    return _SIMPLE_ESCAPES[letter]
