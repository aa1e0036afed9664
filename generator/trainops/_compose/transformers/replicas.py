"""`replicas`."""

from __future__ import annotations

from trainops._compose.build import Build
from trainops._compose.field_specs import Field, places, write
from trainops._documents.origins import derive
from trainops._documents.paths import Json


def set_replicas(build: Build, settings: Json, fields: tuple[Field, ...] | None = None) -> None:
    fields = build.fields_for("replicas") if fields is None else fields
    name, found, others = settings["name"], False, []
    count = build.own(settings.get("count") or derive(0, settings.get("count", name)))
    for slot in build.objects.called(f"{name}"):
        entry = build.visit(slot)
        build.spend("work", len(fields) * len(entry.ids))
        fitting = [field for field in fields if any(id.name == name and field.is_in(id) for id in entry.ids)]
        others.append(entry.id.kind)
        body = entry.body
        for path in places(body, fitting):
            build.charge_write(body, path)
            body = write(body, path, count, count)
        build.objects.edit(slot, body)
        found |= bool(fitting)
    if not found:
        kinds = ", ".join(dict.fromkeys(field.kind for field in fields))
        help = "patch `spec.trainer.numNodes` instead" if "TrainJob" in others else f"`replicas` applies to {kinds}"
        build.lacking("unmatched-patch", f"nothing called `{name}` has replicas", help, name)
