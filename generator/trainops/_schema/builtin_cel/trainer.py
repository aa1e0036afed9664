"""The rules of Trainer's and JobSet's CRDs."""

from __future__ import annotations

import re
from collections.abc import Iterator

from trainops._documents.paths import Json, dig, list_at
from trainops._schema.breach import Breach
from trainops._text import did_you_mean

_MANAGERS = ("trainer.kubeflow.org/trainjob-controller", "kueue.x-k8s.io/multikueue")
_FRAMEWORKS = ("torch", "mpi", "jax", "xgboost", "flux")
_PROCESS_KEYWORDS = ("auto", "cpu", "gpu")
_JOB_NAME_LENGTH = 20


def known_job_manager(manager: str) -> Iterator[Breach]:
    if manager not in _MANAGERS:
        message = f"`managedBy` must be `{_MANAGERS[0]}` or `{_MANAGERS[1]}`, and is `{manager}`"
        yield Breach("invalid-value", message, did_you_mean(manager, _MANAGERS, "remove it, and Trainer runs the job"))


def storage_uri(uri: str) -> Iterator[Breach]:
    if uri and not re.fullmatch(r"[A-Za-z][-+.A-Za-z0-9]*://.+", uri):
        message = f"`storageUri` must read `scheme://location`, and is `{uri}`"
        yield Breach("invalid-value", message, "name the source first, as in `hf://org/name` or `s3://bucket/path`")


def one_framework(policy: Json) -> Iterator[Breach]:
    chosen = [name for name in policy if name in _FRAMEWORKS]
    if len(chosen) > 1:
        message = f"`mlPolicy` may name one framework, and names {' and '.join(f'`{name}`' for name in chosen)}"
        yield Breach(
            "conflicting-fields", message, "keep one, and make a runtime for each other", (chosen[1],), on_key=True
        )


def fixed_or_elastic(policy: Json) -> Iterator[Breach]:
    if "numNodes" in policy and "elasticPolicy" in policy.get("torch", ()):
        message = "`elasticPolicy` cannot be combined with `numNodes`"
        remedy = "remove `elasticPolicy`, which Trainer does not act on"
        yield Breach("conflicting-fields", message, remedy, ("torch", "elasticPolicy"), on_key=True)


def process_count(count: int) -> Iterator[Breach]:
    if count < 1:
        message = f"`numProcPerNode` must be at least 1, and is {count}"
        yield Breach("invalid-value", message, "give the number of processes on each node, or remove it")


def process_count_or_keyword(count: int | str) -> Iterator[Breach]:
    if isinstance(count, int):
        yield from process_count(count)
    elif count not in _PROCESS_KEYWORDS:
        message = f'`numProcPerNode` must be a number, `auto`, `cpu` or `gpu`, and is the string "{count}"'
        remedy = did_you_mean(count, _PROCESS_KEYWORDS, "use one of those")
        if count.isdigit():
            remedy = "remove the quotes"
        yield Breach("invalid-value", message, remedy)


def no_injection_into_node(names: list[str]) -> Iterator[Breach]:
    if "node" in names:
        remedy = "remove it: `node` gets the torch variables anyway"
        yield Breach("invalid-value", "`envInjection` cannot name the container `node`", remedy, (names.index("node"),))


def one_gang_scheduler(policy: Json) -> Iterator[Breach]:
    if "coscheduling" in policy and "volcano" in policy:
        message = "`podGroupPolicy` names both `coscheduling` and `volcano`, and a pod has one scheduler"
        yield Breach("two-gang-schedulers", message, "keep the one that the cluster runs", on_key=True)


def short_job_names(template: Json) -> Iterator[Breach]:
    for index, job in enumerate(list_at(template, "spec", "replicatedJobs")):
        name = job.get("name", "")
        if len(name) > _JOB_NAME_LENGTH:
            message = f"the name of a runtime's job may have {_JOB_NAME_LENGTH} characters, and this has {len(name)}"
            remedy = "shorten it, here and wherever a patch or another job names it"
            yield Breach("name-too-long", message, remedy, ("spec", "replicatedJobs", index, "name"))


def one_way_of_ordering(jobset: Json) -> Iterator[Breach]:
    in_order = dig(jobset, "startupPolicy", "startupPolicyOrder") == "InOrder"
    # Without `replicatedJobs` the CRD's expression fails to evaluate, which also refuses the object.
    if in_order and ("replicatedJobs" not in jobset or any("dependsOn" in job for job in jobset["replicatedJobs"])):
        message = "`InOrder` startup needs `replicatedJobs`, none of which may have `dependsOn`"
        remedy = "remove `startupPolicy`, and order the jobs with `dependsOn` alone"
        yield Breach("conflicting-fields", message, remedy, ("startupPolicy", "startupPolicyOrder"))


def claims_without_namespace(policy: Json) -> Iterator[Breach]:
    if "templates" not in policy:
        yield Breach("missing-field", "a volume claim policy needs `templates`", "add the claims to make, or remove it")
    for index, template in enumerate(policy.get("templates", ())):
        if "metadata" not in template:
            yield Breach(
                "missing-field", "a claim template needs `metadata`", "add `metadata.name`", ("templates", index)
            )
        elif template["metadata"].get("namespace"):
            remedy = "remove it: the claim is made in the job's namespace"
            path = ("templates", index, "metadata", "namespace")
            yield Breach("invalid-value", "a claim template cannot have a `namespace`", remedy, path)
