"""Semantic versions."""

from __future__ import annotations

import re
from typing import NamedTuple

from trainops._cel.errors import CelError, spend
from trainops._cel.signatures import Functions

_NUMBER = r"(0|[1-9][0-9]{0,18})"
_WORDS = r"[-0-9A-Za-z]+(?:\.[-0-9A-Za-z]+)*"
_VERSION = rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-({_WORDS}))?(?:\+{_WORDS})?"


class _Identifier(NamedTuple):
    """A part of a prerelease. Numbers come before words, and a longer number is larger."""

    is_word: bool
    digits: int
    text: str


class Semver(NamedTuple):
    """The fields are in order of precedence, so that tuples compare as versions do."""

    major: int
    minor: int
    patch: int
    released: bool
    prerelease: tuple[_Identifier, ...]


def _parse(text: str, normalize: bool = False) -> Semver | None:
    spend(len(text))
    if normalize:
        parts = [re.sub(r"^0+(?=[0-9])", "", part) for part in text.removeprefix("v").split(".", 2)]
        text = ".".join([*parts, "0", "0"][:3])
    match = re.fullmatch(_VERSION, text)
    if not match:
        return None
    major, minor, patch, prerelease = match.groups(default="")
    words = [word for word in prerelease.split(".") if word]
    if any(re.fullmatch("0[0-9]+", word) for word in words):
        return None
    return Semver(int(major), int(minor), int(patch), released=not words, prerelease=tuple(map(_ranked, words)))


def _ranked(word: str) -> _Identifier:
    if word.isdigit():
        return _Identifier(is_word=False, digits=len(word), text=word)
    return _Identifier(is_word=True, digits=0, text=word)


def _semver(text: str, normalize: bool = False) -> Semver:
    version = _parse(text, normalize)
    if version is None:
        raise CelError(f"`{text}` is not a semantic version")
    return version


FUNCTIONS: Functions = {
    "semver(string) Semver": _semver,
    "semver(string, bool) Semver": _semver,
    "isSemver(string) bool": lambda text: _parse(text) is not None,
    "isSemver(string, bool) bool": lambda text, normalize: _parse(text, normalize) is not None,
    ".major(Semver) int": lambda version: version.major,
    ".minor(Semver) int": lambda version: version.minor,
    ".patch(Semver) int": lambda version: version.patch,
    ".compareTo(Semver, Semver) int": lambda left, right: (left > right) - (left < right),
    ".isLessThan(Semver, Semver) bool": lambda left, right: left < right,
    ".isGreaterThan(Semver, Semver) bool": lambda left, right: left > right,
}
