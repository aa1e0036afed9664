"""What a pod set asks of topology-aware scheduling, by the annotations of its template."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from trainops._documents.paths import Json, Path, dig, list_at, map_at
from trainops._documents.resources import Fault, Resource
from trainops._k8s import names
from trainops._k8s.kinds import KUEUE
from trainops._k8s.scheduling import HOSTNAME
from trainops._predict.kueue.local_queues import kueue_object
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import PodSet
from trainops._text import quoted

REQUIRED = f"{KUEUE}/podset-required-topology"
PREFERRED = f"{KUEUE}/podset-preferred-topology"
UNCONSTRAINED = f"{KUEUE}/podset-unconstrained-topology"
SLICE_LEVEL = f"{KUEUE}/podset-slice-required-topology"
SLICE_SIZE = f"{KUEUE}/podset-slice-size"
SLICE_LAYERS = f"{KUEUE}/podset-slice-required-topology-constraints"
GROUP = f"{KUEUE}/podset-group-name"

_MODES = (REQUIRED, PREFERRED, UNCONSTRAINED)
_TRUE = ("1", "t", "T", "true", "True", "TRUE")
_FALSE = ("0", "f", "F", "false", "False", "FALSE")
_MOST_LAYERS = 3


class Slices(NamedTuple):
    """So many pods at a time must share one domain of a level."""

    level: str
    size: int
    level_key: str = SLICE_LEVEL  # the annotations that say so
    size_key: str = SLICE_SIZE


class TopologyRequest(NamedTuple):
    mode: str | None = None  # the annotation: required, preferred or unconstrained
    level: str | None = None
    slices: tuple[Slices, ...] = ()  # the widest first
    group: str | None = None  # pod sets of one group share a flavor and a domain
    is_switched_off: bool = False  # unconstrained is `false`, which Kueue takes for a request without a level

    @property
    def key(self) -> str | None:
        """The annotation that makes the request. None if the pods ask for nothing."""
        if self.mode is None and self.slices:
            return self.slices[0].level_key
        return self.mode


NO_REQUEST = TopologyRequest()


def topology_request(pods: PodSet) -> TopologyRequest:
    annotations = _annotations(pods)
    if not annotations:
        return NO_REQUEST
    mode = next((key for key in _MODES if key in annotations), None)
    slices = _slices(annotations)
    if mode in (REQUIRED, PREFERRED):
        return TopologyRequest(mode, annotations[mode], slices, annotations.get(GROUP))
    return TopologyRequest(mode, slices=slices, is_switched_off=annotations.get(UNCONSTRAINED) in _FALSE and not slices)


def annotation_path(pods: PodSet, key: str) -> Path:
    return (*pods.path, "metadata", "annotations", key)


def has_topology(flavor: Resource) -> bool:
    return bool(flavor.spec.get("topologyName"))


def topology_of(view: ClusterView, flavor: Resource) -> Resource | None:
    return view.find(kueue_object("Topology", flavor.spec.get("topologyName")))


def levels_of(topology: Resource) -> list[str]:
    """The node labels, from the widest to the narrowest."""
    return [level["nodeLabel"] for level in list_at(topology.spec, "levels")]


def _annotations(pods: PodSet) -> Json:
    return map_at(pods.template, "metadata", "annotations")


def _slices(annotations: Json) -> tuple[Slices, ...]:
    if SLICE_LAYERS in annotations:
        return _layers(annotations[SLICE_LAYERS])
    size = _size(annotations.get(SLICE_SIZE))
    if SLICE_LEVEL in annotations and size:
        return (Slices(annotations[SLICE_LEVEL], size),)
    return ()


def _size(text: object) -> int | None:
    if re.fullmatch(r"\+?0*[1-9][0-9]{0,8}", f"{text}"):
        return int(f"{text}")
    return None


def _layers(text: str) -> tuple[Slices, ...]:
    """Empty if Kueue would refuse any of it."""
    try:
        entries = json.loads(text)
    except (ValueError, RecursionError):
        return ()
    if not isinstance(entries, list) or len(entries) > _MOST_LAYERS:
        return ()
    layers: list[Slices] = []
    for entry in entries:
        level, size = dig(entry, "topology"), dig(entry, "size")
        if not isinstance(level, str) or not isinstance(size, int) or size < 1:
            return ()
        if any(level == wider.level or wider.size % size for wider in layers):
            return ()
        layers.append(Slices(level, size, SLICE_LAYERS, SLICE_LAYERS))
    return tuple(layers)


def annotation_refusals(pods: PodSet, has_layers: bool) -> Iterator[Fault]:
    """What Kueue's webhook refuses."""
    annotations = _annotations(pods)
    if not annotations:
        return
    yield from _conflicts(pods, annotations)
    yield from _bad_values(pods, annotations, has_layers)
    for widest in _slices(annotations)[:1]:
        if widest.size > pods.size:
            message = f"a slice of {widest.size} pods is more than the {pods.size} of `{pods.name}`"
            yield _fault(pods, widest.size_key, message, f"write a size that divides {pods.size}, or run more pods")


def leftover_pods(pods: PodSet) -> Iterator[Fault]:
    """Kueue places whole slices. It admits the job all the same, and the other pods stay gated."""
    for widest in topology_request(pods).slices[:1]:
        leftover = pods.size % widest.size
        if leftover and widest.size < pods.size:
            message = (
                f"slices of {widest.size} leave {leftover} of the {pods.size} pods of `{pods.name}` without a node"
            )
            help = f"write a size that divides {pods.size}, or run a multiple of {widest.size} pods"
            yield _fault(pods, widest.size_key, message, help)._replace(outcome="stuck")


def _conflicts(pods: PodSet, annotations: Json) -> Iterator[Fault]:
    modes = [key for key in annotations if key in _MODES]
    if len(modes) > 1:
        message = f"the pods have {quoted(modes)}, and Kueue allows only one of them"
        yield _fault(pods, modes[-1], message, "keep one; those of the runtime and of patches add up", on_key=True)
    for key, other in ((SLICE_LEVEL, SLICE_SIZE), (SLICE_SIZE, SLICE_LEVEL)):
        if key in annotations and other not in annotations:
            yield _fault(pods, key, f"`{key}` needs `{other}` beside it", "add that, or remove this", on_key=True)
    for key, others in ((GROUP, (SLICE_LEVEL, SLICE_LAYERS)), (SLICE_LAYERS, (SLICE_LEVEL,))):
        for other in others:
            if key in annotations and other in annotations:
                yield _fault(pods, key, f"`{key}` cannot stand beside `{other}`", "keep one", on_key=True)
    if GROUP in annotations and REQUIRED not in annotations and PREFERRED not in annotations:
        message = f"`{GROUP}` needs `{REQUIRED}` or `{PREFERRED}` beside it"
        yield _fault(pods, GROUP, message, "add one of those, or remove this", on_key=True)


def _bad_values(pods: PodSet, annotations: Json, has_layers: bool) -> Iterator[Fault]:
    for key in (REQUIRED, PREFERRED, SLICE_LEVEL):
        if key in annotations and (problem := names.qualified_name_problem(annotations[key])):
            message = f"the topology level `{annotations[key]}` {problem}"
            yield _fault(pods, key, message, f"write the node label of a level, such as {HOSTNAME}")
    if annotations.get(UNCONSTRAINED, "true") not in (*_TRUE, *_FALSE):
        message = f"`{UNCONSTRAINED}` must be true or false, and is `{annotations[UNCONSTRAINED]}`"
        yield _fault(pods, UNCONSTRAINED, message, 'write "true", or remove it')
    if SLICE_SIZE in annotations and not _size(annotations[SLICE_SIZE]):
        message = f"`{SLICE_SIZE}` must be a whole number above zero, and is `{annotations[SLICE_SIZE]}`"
        yield _fault(pods, SLICE_SIZE, message, f"write a size that divides the {pods.size} pods")
    if re.fullmatch("[0-9]+", annotations.get(GROUP, "")):
        yield _fault(pods, GROUP, f"`{GROUP}` must not be a number", "write a name")
    if has_layers and SLICE_LAYERS in annotations and not _layers(annotations[SLICE_LAYERS]):
        message = f"`{SLICE_LAYERS}` must list one to three different levels, whose sizes each divide the one before"
        yield _fault(pods, SLICE_LAYERS, message, 'write JSON such as [{"topology": "example.com/rack", "size": 4}]')


def _fault(pods: PodSet, key: str, message: str, help: str, on_key: bool = False) -> Fault:
    return Fault(message, help, pods.holder, annotation_path(pods, key), on_key=on_key)
