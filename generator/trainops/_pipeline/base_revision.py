"""Under `--base`, judges one pair's objects as updates of what that revision generated."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._documents.resources import Fault, Identity, Resource
from trainops._k8s.kinds import TRAIN_JOB
from trainops._output.committed import StoredOutput
from trainops._output.manifests import with_wave
from trainops._pipeline import on_change
from trainops._pipeline.collector import Judge
from trainops._pipeline.workspace import Workspace
from trainops._predict.dispatch import Find, predict_earlier, update_faults
from trainops._predict.model.cluster_view import Context
from trainops._predict.model.references import references
from trainops._predict.model.releases import release
from trainops._predict.model.workload import Workload
from trainops._predict.trainer.predict import runtime_identity
from trainops._project.model import Pair


def judge_updates(
    workspace: Workspace, pair: Pair, judge: Judge, written: list[Resource], files: dict[str, bytes]
) -> dict[Identity, list[Fault]]:
    """Returns the updates that the cluster would refuse. `files` is in the order of `written`."""
    base, context = workspace.base, judge.context
    refused: dict[Identity, list[Fault]] = {}
    if base is None:
        return refused
    before = at_base(base, pair, context)
    changed = {each.identity for path, each in zip(files, written, strict=False) if not base.holds(path, files[path])}
    for current in written:
        if context.find(current.identity) is None:
            continue
        new_runtime = _runtime_may_differ(current, changed, before, context)
        if new_runtime:
            judge.add(current, _pruned_needs(current, before, context, written))
        is_kept = context.find(current.identity) is not current
        if current.identity not in changed and (is_kept or not (new_runtime and _feels(current, before, context))):
            continue
        faults = update_faults(current, context.target, before)
        if rejections := [fault for fault in faults if fault.outcome == "rejected"]:
            refused[current.identity] = rejections
        if on_change.mode(current, workspace.project.on_change) == "keep":
            # Someone replaced the kept file, which is how they say that the job may go.
            help = "delete the job from the cluster before this is synced"
            faults = [each._replace(severity="warning", help=help) if each in rejections else each for each in faults]
        judge.add(current, faults)
        if previous := before(current.identity):
            judge.check_update(current, previous)
    return refused


def at_base(base: StoredOutput, pair: Pair, context: Context) -> Find:
    """Finds an object at the base revision, in whichever overlay had it: to the cluster it is the same object."""

    def find(identity: Identity) -> Resource | None:
        found = base.find(pair, identity)
        return context.find(identity) if found is None and context.inventory.source(identity) == "" else found

    return find


def ran_at_base(unchanged: Resource, before: Find, context: Context) -> Workload | None:
    """The pods that an object had with the base's runtimes. A review asks too, so they are worked out once."""
    return context.remember(("at base", unchanged.identity), lambda: predict_earlier(unchanged, context.target, before))


def _pruned_needs(job: Resource, before: Find, context: Context, written: list[Resource]) -> Iterator[Fault]:
    """A job goes on with the pods that its earlier runtime gave it, and those may name what is now renamed."""
    then = ran_at_base(job, before, context) if before(job.identity) else None
    needs = (each for pods in (then.pod_sets if then else ()) for each in references(pods) if each.name)
    source = context.find(job.identity) or job
    for need in dict.fromkeys(each.identity(job.namespace) for each in needs):
        is_gone = context.inventory.source(need) is None and not context.inventory.broken(need)
        if is_gone and before(need) and all(each.identity != need for each in written):
            message = f"{need.kind} `{need.name}` is pruned, and the pods that this job started with still need it"
            help = "if the job has ended, remove it from Git; if not, keep that object until it has, or rename the job"
            yield Fault(message, help, source, ("metadata", "name"), "pruned-while-needed", severity="warning")


def _feels(job: Resource, before: Find, context: Context) -> bool:
    """A job that started well from its snapshot is beyond the reach of any edit to its runtime."""
    if not release(context.target.trainer).snapshots_runtime:
        return True
    then = ran_at_base(job, before, context)
    return then is None or not then.built or any(fault.outcome for fault in then.faults)


def _runtime_may_differ(job: Resource, changed: set[Identity], before: Find, context: Context) -> bool:
    wanted = runtime_identity(job) if job.group_kind == TRAIN_JOB else None
    if wanted is None or context.inventory.source(wanted) == (context.overlay and context.overlay.name):
        return wanted in changed
    earlier, now = before(wanted), context.find(wanted)
    return earlier is not None and now is not None and earlier.body != with_wave(now)
