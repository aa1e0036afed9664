"""CronJobs."""

from __future__ import annotations

import re

from trainops._documents.paths import Json, Path, map_at
from trainops._predict.apiserver.validation.combinators import NOT_NEGATIVE, one_of, record, text, under
from trainops._predict.apiserver.validation.context import ValidationContext
from trainops._predict.apiserver.validation.jobs import review_job_template

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_PARTS = (
    ("minute", 0, 59, ()),
    ("hour", 0, 23, ()),
    ("day", 1, 31, ()),
    ("month", 1, 12, _MONTHS),
    ("weekday", 0, 6, _DAYS),
)
_INTERVAL = r"[-+]?(?:0|(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:ns|us|µs|ms|s|m|h))+)"
_SHORTHAND = rf"@(?:yearly|annually|monthly|weekly|daily|midnight|hourly|every {_INTERVAL})"


def _schedule_problem(schedule: str) -> str | None:
    if "TZ" in schedule:
        return "its zone belongs in `timeZone`"
    if schedule.startswith("@"):
        return None if re.fullmatch(_SHORTHAND, schedule) else "that is not a shorthand such as `@daily`"
    fields = schedule.split()
    if len(fields) != len(_PARTS):
        return f"must have {len(_PARTS)} fields, and has {len(fields)}"
    for field, (name, least, most, words) in zip(fields, _PARTS, strict=True):
        if not all(_is_range(part, least, most, words) for part in field.lower().split(",") if part):
            return f"its {name} `{field}` is not from {least} to {most}"
    return None


def _is_range(part: str, least: int, most: int, words: tuple[str, ...]) -> bool:
    match = re.fullmatch(
        r"(?:[*?](?:-[^/]*)?|\+?(\w{1,9})(?:-\+?(\w{1,9}))?)(?:/\+?0*[1-9][0-9]{0,9})?", part, re.ASCII
    )
    if not match:
        return False
    ends = [
        int(end) if end.isdigit() else least + words.index(end) if end in words else -1 for end in match.groups() if end
    ]
    return ends == sorted(ends) and all(least <= end <= most for end in ends)


def _zone_problem(zone: str) -> str | None:
    import zoneinfo

    known = zoneinfo.available_timezones()  # empty on a machine without the database
    return "that is no time zone" if not zone or (known and zone not in known) else None


def _selector_is_generated(review: ValidationContext, spec: Json, path: Path) -> None:
    job = map_at(spec, "jobTemplate", "spec")
    for key in ("selector", "manualSelector"):
        if job.get(key) not in (None, False):
            message = f"a CronJob's Jobs each get a selector of their own, so `{key}` is not allowed"
            review.refuse((*path, "jobTemplate", "spec", key), message, "remove it", on_key=True)


_FIELDS = {
    "schedule": text(_schedule_problem, 'write minute, hour, day, month and weekday, as in `"30 2 * * 1-5"`'),
    "timeZone": text(_zone_problem, "write a name such as `Europe/Berlin` or `UTC`"),
    "concurrencyPolicy": one_of("Allow", "Forbid", "Replace"),
    **dict.fromkeys(("startingDeadlineSeconds", "successfulJobsHistoryLimit", "failedJobsHistoryLimit"), NOT_NEGATIVE),
}
_SPEC = under(
    "invalid-workload", record(_FIELDS, _selector_is_generated, required=("schedule",), even_empty=("timeZone",))
)


def review_cron_job(review: ValidationContext, body: Json) -> None:
    _SPEC(review, body.get("spec"), ("spec",))
    review_job_template(review, map_at(body, "spec", "jobTemplate"), ("spec", "jobTemplate"))
