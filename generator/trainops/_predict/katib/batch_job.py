"""The webhook decodes a trial that is a batch Job into its Go type, and refuses it unless every value survives."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import dig
from trainops._documents.resources import Fault, Resource
from trainops._k8s.requests import is_amount_path
from trainops._predict.apiserver.encoding import quantity, round_trip_changes
from trainops._schema.catalog import Schemas
from trainops._schema.check import check_object

UNDECODABLE = ("unknown-field", "wrong-type", "invalid-quantity")
_RULE = "invalid-trial-template"


def decoding_faults(job: Resource, schemas: Schemas) -> Iterator[Fault]:
    """`job` is schema-valid with real values, and has the webhook's stand-in for each trial parameter."""
    kind = schemas.kind("batch/v1", "Job")
    assert kind is not None
    undecodable = [fault for fault in check_object(schemas, job) if fault.rule in ("wrong-type", "invalid-quantity")]
    for fault in undecodable:
        message = f"in a trial that is a Job, a trial parameter cannot stand in `{fault.path[-1]}`"
        help = "Katib's webhook tries a word in its place: write the value out, or make the trial a TrainJob"
        yield Fault(message, help, job, fault.path, _RULE, "rejected")
    if undecodable:
        return
    for change in round_trip_changes(kind.root, job.body):
        value, field = dig(job.body, *change.path), change.path[-1]
        if value is None or is_amount_path(change.path):
            continue  # the webhook passes over what is under `resources`
        if change.how == "dropped":
            message = f"Katib refuses a Job that spells out an empty or default `{field}`"
            yield Fault(message, "leave it out, which means the same", job, change.path, _RULE, "rejected", on_key=True)
        elif change.how == "respelt":
            message = f"Katib refuses a Job whose `{field}` is not spelt as Kubernetes stores it"
            yield Fault(message, f'write `"{quantity(value)}"`', job, change.path, _RULE, "rejected")
