"""Under `--base`, judges one pair's objects as updates of what that revision generated."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.resources import Fault, Identity, Resource
from trainops._k8s.kinds import TRAIN_JOB
from trainops._output.committed import StoredOutput
from trainops._output.manifests import with_wave
from trainops._pipeline import on_change
from trainops._pipeline.collector import FindingCollector
from trainops._pipeline.workspace import Workspace
from trainops._predict.dispatch import Find, predict_earlier, update_faults
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.references import references
from trainops._predict.model.releases import release
from trainops._predict.model.workload import Workload
from trainops._predict.trainer.predict import runtime_identity
from trainops._project.model import Destination


def check_updates(
    workspace: Workspace,
    destination: Destination,
    collector: FindingCollector,
    written: list[Resource],
    files: dict[str, bytes],
) -> dict[Identity, list[Fault]]:
    """Returns the updates that the cluster would refuse. `files` is in the order of `written`."""
    base, view = workspace.base, collector.view
    refused: dict[Identity, list[Fault]] = {}
    if base is None:
        return refused
    before = at_base(base, destination, view)
    changed = {each.identity for path, each in zip(files, written, strict=False) if not base.holds(path, files[path])}
    for current in written:
        if view.find(current.identity) is None:
            continue
        new_runtime = _runtime_may_differ(current, changed, before, view)
        if new_runtime:
            collector.add(current, _pruned_needs(current, before, view, written))
        is_kept = view.find(current.identity) is not current
        if current.identity not in changed and (is_kept or not (new_runtime and _feels(current, before, view))):
            continue
        faults = update_faults(current, view.target, before)
        if rejections := [fault for fault in faults if fault.outcome == "rejected"]:
            refused[current.identity] = rejections
        if on_change.mode(current, workspace.project.on_change) == "keep":
            # Someone replaced the kept file, which is how they say that the job may go.
            help = "delete the job from the cluster before this is synced"
            faults = [each._replace(severity="warning", help=help) if each in rejections else each for each in faults]
        collector.add(current, faults)
        if previous := before(current.identity):
            collector.check_update(current, previous)
    return refused


def at_base(base: StoredOutput, destination: Destination, view: ClusterView) -> Find:
    """Finds an object at the base revision, in whichever overlay had it: to the cluster it is the same object."""

    def find(identity: Identity) -> Resource | None:
        found = base.find(destination, identity)
        return view.find(identity) if found is None and view.inventory.source(identity) == "" else found

    return find


def ran_at_base(unchanged: Resource, before: Find, view: ClusterView) -> Workload | None:
    """The pods that an object had with the base's runtimes. A review asks too, so they are worked out once."""
    return view.remember(("at base", unchanged.identity), lambda: predict_earlier(unchanged, view.target, before))


def _pruned_needs(job: Resource, before: Find, view: ClusterView, written: list[Resource]) -> Iterator[Fault]:
    """A job goes on with the pods that its earlier runtime gave it, and those may name what is now renamed."""
    then = ran_at_base(job, before, view) if before(job.identity) else None
    needs = (each for pods in (then.pod_sets if then else ()) for each in references(pods) if each.name)
    source = view.find(job.identity) or job
    for need in dict.fromkeys(each.identity(job.namespace) for each in needs):
        is_gone = view.inventory.source(need) is None and not view.inventory.broken(need)
        if is_gone and before(need) and all(each.identity != need for each in written):
            message = f"{need.kind} `{need.name}` is pruned, and the pods that this job started with still need it"
            help = "if the job has ended, remove it from Git; if not, keep that object until it has, or rename the job"
            yield Fault(message, help, source, ("metadata", "name"), "pruned-while-needed", severity="warning")


def _feels(job: Resource, before: Find, view: ClusterView) -> bool:
    """A job that started well from its snapshot is beyond the reach of any edit to its runtime."""
    if not release(view.target.trainer).snapshots_runtime:
        return True
    then = ran_at_base(job, before, view)
    return then is None or not then.built or any(fault.outcome for fault in then.faults)


def _runtime_may_differ(job: Resource, changed: set[Identity], before: Find, view: ClusterView) -> bool:
    wanted = runtime_identity(job) if job.group_kind == TRAIN_JOB else None
    if wanted is None or view.inventory.source(wanted) == (view.overlay and view.overlay.name):
        return wanted in changed
    earlier, now = before(wanted), view.find(wanted)
    return earlier is not None and now is not None and earlier.body != with_wave(now)
