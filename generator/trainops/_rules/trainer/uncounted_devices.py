"""GPUs that Trainer cannot count, so that the number of processes is left to chance."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.paths import dig, list_at, map_at
from trainops._documents.resources import Fault
from trainops._findings import Severity
from trainops._k8s.devices import is_gpu_class
from trainops._k8s.quantities import nanos
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.device_claims import pod_claims
from trainops._predict.model.releases import release
from trainops._predict.model.workload import PodSet, Workload
from trainops._predict.trainer.jobset_builder import is_gpu
from trainops._rules.trainer._pods import PROCESSES, Container, framework, runtime_spec
from trainops._text import counted, quoted


def is_count_chosen(workload: Workload) -> bool:
    """Whether the job or its runtime names a number, which Trainer then takes as it is."""
    plugin = framework(workload) or ""
    in_runtime = dig(runtime_spec(workload), "mlPolicy", plugin, "numProcPerNode")
    if plugin == "mpi" and in_runtime == 1:
        in_runtime = None  # the default, which gives way to the GPUs
    return isinstance(dig(workload.job.body, *PROCESSES) or in_runtime, int)


def claimed_gpu_faults(
    view: ClusterView, workload: Workload, pods: PodSet, worker: Container, processes: int, is_obeyed: bool
) -> Iterator[Fault]:
    """Trainer sees no GPU in a claim, and goes by CPUs."""
    used = {use.get("name") for use in list_at(worker.body, "resources", "claims")}
    if not used or is_count_chosen(workload) or not workload.is_submitted:
        return
    claims = [claim for claim in pod_claims(view, pods, workload.namespace) if claim.name in used]
    counts = [request.devices for claim in claims for request in claim.requests() if is_gpu_class(request.device_class)]
    is_named_so = any(claim.source is None and "gpu" in f"{claim.name} {claim.wanted.name}".lower() for claim in claims)
    starts = f"starts {counted(processes, 'process')}, because Trainer does not count claimed GPUs"
    severity: Severity = "warning"
    if counts and all(counts):
        gpus = sum(filter(None, counts))
        if gpus == processes:
            return
        message, help = f"each node claims {counted(gpus, 'GPU')} and {starts}", f"set `numProcPerNode: {gpus}`"
        if is_obeyed:
            severity = "error"
    elif counts or is_named_so:
        message, help = f"each node {starts}", "set `numProcPerNode` to the number of GPUs in the claim"
    else:
        return
    yield Fault(message, help, workload.job, ("spec", "trainer"), severity=severity, on_key=True)


def ambiguous_count_fault(view: ClusterView, workload: Workload, worker: Container) -> Fault | None:
    """Of several resources with `gpu` in their names, Trainer takes one at random for the number of GPUs."""
    amounts = map_at(worker.body, "resources", "requests")
    if not any(map(is_gpu, amounts)):
        amounts = map_at(worker.body, "resources", "limits")
    counts = {name: nanos(amount) for name, amount in amounts.items() if is_gpu(name)}
    if len(set(counts.values())) < 2 or is_count_chosen(workload) or not workload.is_submitted:
        return None
    plugin = framework(workload)
    trainer = release(view.cluster.trainer)
    if plugin == "torch" and (all(counts.values()) or not trainer.torch_reads_runtime_resources):
        return None  # any GPUs at all give `auto`
    if plugin == "mpi" and not trainer.mpi_slots_follow_gpus:
        return None
    message = f"Trainer takes one of {quoted(counts)} at random for the number of GPUs, and so of processes"
    help = "keep one of them" if plugin == "xgboost" else "set `numProcPerNode` in the TrainJob"
    return Fault(message, help, worker.subject, worker.resource_path(list(counts)[1]), severity="warning", on_key=True)
