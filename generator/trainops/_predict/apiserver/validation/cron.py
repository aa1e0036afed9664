"""CronJobs."""

from __future__ import annotations

import re
from typing import NamedTuple

from trainops._documents.paths import Json, Path, map_at
from trainops._predict.apiserver.validation.combinators import NOT_NEGATIVE, as_rule, one_of, record, text
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._predict.apiserver.validation.jobs import validate_job_template


class _Field(NamedTuple):
    """One of the five fields of a schedule."""

    name: str
    least: int
    most: int
    words: tuple[str, ...] = ()  # names of its values, from the least


_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_SCHEDULE_FIELDS = (
    _Field("minute", 0, 59),
    _Field("hour", 0, 23),
    _Field("day", 1, 31),
    _Field("month", 1, 12, _MONTHS),
    _Field("weekday", 0, 6, _DAYS),
)
_RANGE = r"(?:[*?](?:-[^/]*)?|\+?(\w{1,9})(?:-\+?(\w{1,9}))?)(?:/\+?0*[1-9][0-9]{0,9})?"
_INTERVAL = r"[-+]?(?:0|(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:ns|us|µs|ms|s|m|h))+)"
_SHORTHAND = rf"@(?:yearly|annually|monthly|weekly|daily|midnight|hourly|every {_INTERVAL})"


def _schedule_problem(schedule: str) -> str | None:
    if "TZ" in schedule:
        return "its zone belongs in `timeZone`"
    if re.fullmatch(_SHORTHAND, schedule):
        return None
    if schedule.startswith("@"):
        return "that is not a shorthand such as `@daily`"
    values = schedule.split()
    if len(values) != len(_SCHEDULE_FIELDS):
        return f"must have {len(_SCHEDULE_FIELDS)} fields, and has {len(values)}"
    for value, field in zip(values, _SCHEDULE_FIELDS, strict=True):
        if not all(_is_range(part, field) for part in value.lower().split(",") if part):
            return f"its {field.name} `{value}` is not from {field.least} to {field.most}"
    return None


def _is_range(part: str, field: _Field) -> bool:
    match = re.fullmatch(_RANGE, part, re.ASCII)
    if not match:
        return False
    ends = []
    for end in filter(None, match.groups()):
        if end.isdigit():
            ends.append(int(end))
        elif end in field.words:
            ends.append(field.least + field.words.index(end))
        else:
            return False
    return ends == sorted(ends) and all(field.least <= end <= field.most for end in ends)


def _zone_problem(zone: str) -> str | None:
    import zoneinfo

    known = zoneinfo.available_timezones()  # empty on a machine without the database
    if not zone or (known and zone not in known):
        return "that is no time zone"
    return None


def _selector_is_generated(context: ValidationContext, spec: Json, path: Path) -> None:
    job = map_at(spec, "jobTemplate", "spec")
    for key in ("selector", "manualSelector"):
        if job.get(key) not in (None, False):
            message = f"a CronJob's Jobs each get a selector of their own, so `{key}` is not allowed"
            context.refuse((*path, "jobTemplate", "spec", key), message, "remove it", on_key=True)


_FIELDS = {
    "schedule": text(_schedule_problem, 'write minute, hour, day, month and weekday, as in `"30 2 * * 1-5"`'),
    "timeZone": text(_zone_problem, "write a name such as `Europe/Berlin` or `UTC`"),
    "concurrencyPolicy": one_of("Allow", "Forbid", "Replace"),
    **dict.fromkeys(("startingDeadlineSeconds", "successfulJobsHistoryLimit", "failedJobsHistoryLimit"), NOT_NEGATIVE),
}
_SPEC = as_rule(
    "invalid-workload", record(_FIELDS, _selector_is_generated, required=("schedule",), even_empty=("timeZone",))
)


def validate_cron_job(context: ValidationContext, body: Json) -> None:
    _SPEC(context, body.get("spec"), ("spec",))
    validate_job_template(context, map_at(body, "spec", "jobTemplate"), ("spec", "jobTemplate"))
