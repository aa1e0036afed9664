"""The one table of vendors' devices: what each resource name stands for, and how training uses it."""

from __future__ import annotations

import re
from functools import cache
from typing import Literal, NamedTuple

from trainops._k8s.quantities import ONE
from trainops._k8s.requests import Amounts

# A `slice` is a MIG instance, a `share` is a turn on a GPU that others use too, and a `fabric` is an RDMA network card.
Sort = Literal["gpu", "slice", "share", "accelerator", "fabric"]

EFA = "vpc.amazonaws.com/efa"
TPU = "google.com/tpu"


class Device(NamedTuple):
    resource: str  # a pattern for its name
    vendor: str
    sort: Sort
    processes: tuple[int, ...] = (1,)  # that one device keeps busy, the usual count first; none if there is no rule
    advice: str = ""  # why that count, where it is not one
    device_class: str = ""  # under which resource claims ask for it


_NEURON_CORES = "one process for each NeuronCore, of which a Trn1 chip has two"
_DEVICES = (
    Device(r"nvidia\.com/gpu", "NVIDIA", "gpu", device_class="gpu.nvidia.com"),
    Device(r"nvidia\.com/gpu\.shared", "NVIDIA", "share", processes=()),
    Device(r"nvidia\.com/mig-.*", "NVIDIA", "slice", processes=()),
    Device(r"amd\.com/gpu", "AMD", "gpu", device_class="gpu.amd.com"),
    Device(r"gpu\.intel\.com/(i915|xe)", "Intel", "gpu", device_class="gpu.intel.com"),
    Device(r"habana\.ai/gaudi.*", "Intel", "accelerator"),
    Device(r"huawei\.com/Ascend.*", "Huawei", "accelerator"),
    Device(r"aws\.amazon\.com/neuroncore", "AWS", "accelerator"),
    Device(r"aws\.amazon\.com/neuron(device)?", "AWS", "accelerator", processes=(2, 4, 8), advice=_NEURON_CORES),
    Device(re.escape(TPU), "Google", "accelerator", processes=()),
    Device(re.escape(EFA), "AWS", "fabric"),
    Device(r"rdma/.*|mellanox\.com/.*|nvidia\.com/(mlnxnics|hostdev)|.*/.*(rdma|roce|infiniband).*", "", "fabric"),
    # `volcano.sh/vgpu-memory` and its like measure something else.
    Device(r".+/(gpu|gpu\..*|mig-.*)", "", "gpu"),
)
_GPUS = ("gpu", "slice", "share")


@cache
def device_of(resource: str) -> Device | None:
    for device in _DEVICES:
        if re.fullmatch(device.resource, resource):
            return device
    return None


def is_gpu_class(device_class: str | None) -> bool:
    return bool(device_class) and any(device.device_class == device_class for device in _DEVICES)


def sort_of(resource: str) -> Sort | None:
    device = device_of(resource)
    return device.sort if device else None


def is_gpu(resource: str) -> bool:
    """A vendor's GPU, or a part of one."""
    return sort_of(resource) in _GPUS


def is_accelerator(resource: str) -> bool:
    return sort_of(resource) in (*_GPUS, "accelerator")


def is_fabric(resource: str) -> bool:
    return sort_of(resource) == "fabric"


def gpus_in(amounts: Amounts) -> int:
    return sum(amount for name, amount in amounts.items() if is_gpu(name)) // ONE


def mixed_vendors(amounts: Amounts) -> list[str]:
    """The accelerators among these, if they come from several vendors. No training node has such a mix."""
    vendors = {}
    for name, amount in amounts.items():
        device = device_of(name)
        if amount > 0 and device and device.vendor and is_accelerator(name):
            vendors[name] = device.vendor
    return list(vendors) if len(set(vendors.values())) > 1 else []
