"""The rules of Kueue's CRDs."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import Json, Path, dig
from trainops._k8s.scheduling import HOSTNAME
from trainops._schema.breach import Breach
from trainops._text import did_you_mean

_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")


def quota_for_each_resource(group: Json) -> Iterator[Breach]:
    covered = group["coveredResources"]
    for index, flavor in enumerate(group["flavors"]):
        listed = [quota["name"] for quota in flavor["resources"]]
        if len(listed) == len(covered):
            continue
        lacking = [name for name in covered if name not in listed]
        if lacking:
            message = f"the flavor `{flavor['name']}` has no quota for `{lacking[0]}`, which its group covers"
            remedy = "give a quota for each of `coveredResources`, in that order; it may be 0"
        else:
            message = (
                f"the flavor `{flavor['name']}` lists {len(listed)} resources, and its group covers {len(covered)}"
            )
            remedy = "list the same resources here as in `coveredResources`, each once and in the same order"
        yield Breach("conflicting-fields", message, remedy, ("flavors", index, "resources"), on_key=True)


def borrows_within_cohort(spec: Json) -> Iterator[Breach]:
    if "cohort" in spec or "cohortName" in spec:
        return
    for path, quota in _quotas(spec):
        if "borrowingLimit" in quota:
            message = "`borrowingLimit` is set, and the queue has no cohort to borrow from"
            remedy = "put the queue in a cohort, or remove it"
            yield Breach("conflicting-fields", message, remedy, (*path, "borrowingLimit"), on_key=True)
            return


def _quotas(spec: Json) -> Iterator[tuple[Path, Json]]:
    for group_index, group in enumerate(spec.get("resourceGroups", ())):
        for flavor_index, flavor in enumerate(group["flavors"]):
            for index, quota in enumerate(flavor["resources"]):
                yield ("resourceGroups", group_index, "flavors", flavor_index, "resources", index), quota


def reclaims_before_borrowing(preemption: Json) -> Iterator[Breach]:
    borrows = dig(preemption, "borrowWithinCohort", "policy") not in (None, "Never")
    if borrows and preemption.get("reclaimWithinCohort") in (None, "Never"):
        message = "`borrowWithinCohort` preempts, which needs a `reclaimWithinCohort` other than `Never`"
        remedy = "set `reclaimWithinCohort` to `LowerPriority` or `Any`"
        yield Breach("conflicting-fields", message, remedy, ("borrowWithinCohort", "policy"))


def preference_has_a_choice(fungibility: Json) -> Iterator[Breach]:
    when_can_preempt = fungibility.get("whenCanPreempt") or "TryNextFlavor"
    searches = fungibility.get("whenCanBorrow") == "TryNextFlavor" and when_can_preempt == "TryNextFlavor"
    if "preference" in fungibility and not searches:
        message = "`preference` needs both `whenCanBorrow` and `whenCanPreempt` to be `TryNextFlavor`"
        yield Breach("conflicting-fields", message, "set them so, or remove `preference`", ("preference",), on_key=True)


def topology_has_labels(spec: Json) -> Iterator[Breach]:
    if "topologyName" in spec and not spec.get("nodeLabels"):
        message = "a flavor with a `topologyName` needs `nodeLabels`"
        yield Breach(
            "missing-field", message, "add a label that the topology's nodes have", ("topologyName",), on_key=True
        )


def known_effect(taint: Json) -> Iterator[Breach]:
    """Of a taint, or of a toleration."""
    if "effect" in taint and taint["effect"] not in _EFFECTS:
        message = f"`effect` must be `NoSchedule`, `PreferNoSchedule` or `NoExecute`, and is `{taint['effect']}`"
        yield Breach("invalid-value", message, did_you_mean(taint["effect"], _EFFECTS, "use one of those"), ("effect",))


def valid_toleration(toleration: Json) -> Iterator[Breach]:
    operator = toleration.get("operator", "Equal")
    if operator not in ("Equal", "Exists"):
        message = f"`operator` must be `Equal` or `Exists`, and is `{operator}`"
        remedy = did_you_mean(operator, ("Equal", "Exists"), "use one of those")
        yield Breach("invalid-value", message, remedy, ("operator",))
    elif operator == "Equal" and "key" not in toleration:
        remedy = "add `key`, or tolerate every taint with `operator: Exists`"
        yield Breach("missing-field", "a toleration that compares values needs `key`", remedy)
    elif operator == "Exists" and "value" in toleration:
        remedy = "remove `value`, or use `operator: Equal`"
        yield Breach("conflicting-fields", "`operator: Exists` takes no `value`", remedy, ("value",), on_key=True)
    if "tolerationSeconds" in toleration and toleration.get("effect") != "NoExecute":
        message = "`tolerationSeconds` needs `effect: NoExecute`"
        yield Breach(
            "conflicting-fields", message, "set that effect, or remove it", ("tolerationSeconds",), on_key=True
        )


def ordered_levels(levels: list[Json]) -> Iterator[Breach]:
    labels = [level["nodeLabel"] for level in levels]
    for index, label in enumerate(labels):
        if label in labels[:index]:
            yield Breach("duplicate-item", f"`levels` lists `{label}` twice", "remove one", (index, "nodeLabel"))
    if HOSTNAME in labels and labels[-1] != HOSTNAME:
        message, path = f"`{HOSTNAME}` must be the last of `levels`", (labels.index(HOSTNAME), "nodeLabel")
        yield Breach("invalid-value", message, "order the levels from the widest to the narrowest", path)


def keeps_topology(new: Json, old: Json) -> Iterator[Breach]:
    return _frozen_by_topology(new, old, "topologyName")


def keeps_nodes_of_topology(new: Json, old: Json) -> Iterator[Breach]:
    return _frozen_by_topology(new, old, "nodeLabels", "tolerations")


def keeps_taints_of_topology(new: Json, old: Json) -> Iterator[Breach]:
    return _frozen_by_topology(new, old, "nodeTaints")


def keeps_levels_unless_by_host(new: list[Json], old: list[Json]) -> Iterator[Breach]:
    if new != old and not new[-1]["nodeLabel"] == old[-1]["nodeLabel"] == HOSTNAME:
        message = f"`levels` can change only if the last is `{HOSTNAME}`, before and after"
        yield Breach("immutable-field", message, "undo the edit, or give the Topology a new name")


def _frozen_by_topology(new: Json, old: Json, *fields: str) -> Iterator[Breach]:
    for field in fields:
        if "topologyName" in old and new.get(field) != old.get(field):
            message = f"`{field}` cannot change once the ResourceFlavor has a topology"
            yield Breach("immutable-field", message, "undo the edit, or give the flavor a new name", (field,))
