"""Durations and timestamps."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from trainops._cel.errors import CelError
from trainops._cel.signatures import Functions
from trainops._cel.values import TYPE_NAMES, Duration, Timestamp, checked_int, quotient

if TYPE_CHECKING:
    from datetime import datetime

DURATION, TIMESTAMP = TYPE_NAMES[Duration], TYPE_NAMES[Timestamp]

_SECOND = 10**9
_LONGEST_DURATION = 200
_UNITS = {"ns": 1, "us": 1000, "µs": 1000, "μs": 1000, "ms": 10**6, "s": _SECOND, "m": 60 * _SECOND}
_UNITS["h"] = 3600 * _SECOND
_TERM = rf"(?=\.?[0-9])([0-9]{{0,30}})(?:\.([0-9]{{0,30}}))?({'|'.join(_UNITS)})"
_RFC_3339 = r"(?a)(?P<moment>\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(?P<fraction>\d+))?(?P<zone>Z|[-+]\d\d:\d\d)"
_YEARS_1_TO_9999 = range(-62135596800 * _SECOND, 253402300800 * _SECOND)


def parse_duration(text: str) -> Duration:
    if len(text) > _LONGEST_DURATION or not re.fullmatch(rf"[-+]?(?:0|(?:{_TERM})+)", text):
        raise CelError(f"`{text}` is not a duration such as `1h30m`")
    terms = re.findall(_TERM, text)
    nanos = sum(int(whole + part) * _UNITS[unit] // 10 ** len(part) for whole, part, unit in terms)
    if text.startswith("-"):
        nanos = -nanos
    return Duration(checked_int(nanos))


def parse_timestamp(text: str) -> Timestamp:
    from datetime import datetime

    problem = f"`{text}` is not a timestamp such as `2030-01-31T12:00:00Z`"
    match = re.fullmatch(_RFC_3339, text)
    if not match:
        raise CelError(problem)
    try:
        seconds = datetime.fromisoformat(match["moment"] + match["zone"]).timestamp()
    except ValueError:
        raise CelError(problem) from None
    nanos = (match["fraction"] or "")[:9].ljust(9, "0")
    return _timestamp(int(seconds) * _SECOND + int(nanos))


def duration_text(duration: Duration) -> str:
    seconds, nanos = divmod(abs(duration.nanos), _SECOND)
    text = f"{seconds}{_fraction(nanos)}s"
    if duration.nanos < 0:
        return f"-{text}"
    return text


def timestamp_text(timestamp: Timestamp) -> str:
    return f"{_civil(timestamp).isoformat()[:19]}{_fraction(timestamp.nanos % _SECOND)}Z"


def _fraction(nanos: int) -> str:
    return f".{nanos:09}".rstrip("0").rstrip(".")


def _timestamp(nanos: int) -> Timestamp:
    if nanos not in _YEARS_1_TO_9999:
        raise CelError("timestamp overflow")
    return Timestamp(nanos)


def _civil(timestamp: Timestamp, zone: str = "UTC") -> datetime:
    """The date and time in a zone, given by name or as an offset."""
    from datetime import UTC, datetime, timedelta

    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=timestamp.nanos // 1000)
    try:
        if offset := re.fullmatch(r"([-+]?)([0-9]{1,2}):([0-9]{1,2})", zone):
            sign, hours, minutes = offset.groups()
            return moment + timedelta(hours=int(sign + hours), minutes=int(sign + minutes))
        if zone in ("UTC", ""):
            return moment
        from zoneinfo import ZoneInfo

        return moment.astimezone(ZoneInfo(zone))
    except OverflowError:
        raise CelError("timestamp overflow") from None
    except (KeyError, ValueError, OSError):
        raise CelError(f"`{zone}` is not a time zone") from None


def _calendar(name: str, part: Callable[[datetime], int]) -> Functions:
    def get(timestamp: Timestamp, zone: str = "UTC") -> int:
        return part(_civil(timestamp, zone))

    return {f".{name}({TIMESTAMP}) int": get, f".{name}({TIMESTAMP}, string) int": get}


def _whole_units(unit: str) -> Callable[[Duration], int]:
    return lambda duration: quotient(duration.nanos, _UNITS[unit])


FUNCTIONS: Functions = {
    f"duration(string) {DURATION}": parse_duration,
    f"duration({DURATION}) {DURATION}": lambda duration: duration,
    f"timestamp(string) {TIMESTAMP}": parse_timestamp,
    f"timestamp(int) {TIMESTAMP}": lambda seconds: _timestamp(seconds * _SECOND),
    f"timestamp({TIMESTAMP}) {TIMESTAMP}": lambda timestamp: timestamp,
    f"int({TIMESTAMP}) int": lambda timestamp: timestamp.nanos // _SECOND,
    f"int({DURATION}) int": lambda duration: duration.nanos,
    f"_+_({DURATION}, {DURATION}) {DURATION}": lambda left, right: Duration(checked_int(left.nanos + right.nanos)),
    f"_+_({DURATION}, {TIMESTAMP}) {TIMESTAMP}": lambda left, right: _timestamp(left.nanos + right.nanos),
    f"_+_({TIMESTAMP}, {DURATION}) {TIMESTAMP}": lambda left, right: _timestamp(left.nanos + right.nanos),
    f"_-_({DURATION}, {DURATION}) {DURATION}": lambda left, right: Duration(checked_int(left.nanos - right.nanos)),
    f"_-_({TIMESTAMP}, {TIMESTAMP}) {DURATION}": lambda left, right: Duration(checked_int(left.nanos - right.nanos)),
    f"_-_({TIMESTAMP}, {DURATION}) {TIMESTAMP}": lambda left, right: _timestamp(left.nanos - right.nanos),
    f".getHours({DURATION}) int": _whole_units("h"),
    f".getMinutes({DURATION}) int": _whole_units("m"),
    f".getSeconds({DURATION}) int": _whole_units("s"),
    f".getMilliseconds({DURATION}) int": _whole_units("ms"),
    **_calendar("getFullYear", lambda moment: moment.year),
    **_calendar("getMonth", lambda moment: moment.month - 1),
    **_calendar("getDate", lambda moment: moment.day),
    **_calendar("getDayOfMonth", lambda moment: moment.day - 1),
    **_calendar("getDayOfWeek", lambda moment: moment.isoweekday() % 7),
    **_calendar("getDayOfYear", lambda moment: moment.timetuple().tm_yday - 1),
    **_calendar("getHours", lambda moment: moment.hour),
    **_calendar("getMinutes", lambda moment: moment.minute),
    **_calendar("getSeconds", lambda moment: moment.second),
    **_calendar("getMilliseconds", lambda moment: moment.microsecond // 1000),
}
