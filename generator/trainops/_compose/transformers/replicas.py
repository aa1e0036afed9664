"""`replicas`."""

from __future__ import annotations

from trainops._compose.build import Build
from trainops._compose.field_specs import Field, places, write
from trainops._documents.origins import derive
from trainops._documents.paths import Json


def set_replicas(build: Build, settings: Json, fields: tuple[Field, ...] | None = None) -> None:
    if fields is None:
        fields = build.fields_for("replicas")
    name = settings["name"]
    count = build.own(settings.get("count") or derive(0, settings.get("count", name)))
    has_replicas = False
    kinds_of_that_name = []
    for slot in build.objects.called(f"{name}"):
        entry = build.visit(slot)
        build.work(len(fields) * len(entry.ids))
        fitting = [field for field in fields if any(id.name == name and field.is_in(id) for id in entry.ids)]
        kinds_of_that_name.append(entry.id.kind)
        body = entry.body
        for path in places(body, fitting):
            build.charge_write(body, path)
            body = write(body, path, count, count)
        build.objects.edit(slot, body)
        has_replicas |= bool(fitting)
    if has_replicas:
        return
    help = f"`replicas` applies to {', '.join(dict.fromkeys(field.kind for field in fields))}"
    if "TrainJob" in kinds_of_that_name:
        help = "patch `spec.trainer.numNodes` instead"
    build.lacking("unmatched-patch", f"nothing called `{name}` has replicas", help, name)
