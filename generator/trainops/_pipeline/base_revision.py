"""Under `--base`, checks one overlay's objects as updates of what that revision generated."""

from __future__ import annotations

from collections.abc import Iterator

from trainops._compose.hashes import without_hash
from trainops._documents.paths import dig, leaves, map_at
from trainops._documents.resources import Fault, Identity, Resource
from trainops._findings import NotChecked
from trainops._k8s.kinds import JOB_KINDS, TRAIN_JOB
from trainops._output.committed import StoredOutput
from trainops._output.manifests import with_wave
from trainops._pipeline import on_change, reverts, trainer_moves
from trainops._pipeline.collector import FindingCollector
from trainops._pipeline.stored_jobs import stored_form
from trainops._pipeline.workspace import Workspace
from trainops._predict.dispatch import Find, predict_earlier
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.references import references
from trainops._predict.model.releases import release
from trainops._predict.model.workload import Workload
from trainops._predict.trainer.predict import runtime_identity
from trainops._project.model import Destination
from trainops._text import quoted

_FREEZES = "Merged as it is, it would freeze the whole Application: Argo CD then syncs none of its objects"


def check_updates(
    workspace: Workspace,
    destination: Destination,
    collector: FindingCollector,
    written: list[Resource],
    files: dict[str, bytes],
) -> dict[Identity, list[Fault]]:
    """Returns the updates that the cluster would refuse. `files` is in the order of `written`."""
    base = workspace.base
    if base is None:
        return {}
    changed = {
        current.identity for path, current in zip(files, written, strict=False) if not base.holds(path, files[path])
    }
    check = _UpdateCheck(workspace, base, destination, collector, written, changed)
    for current in written:
        if collector.view.find(current.identity) is not None:
            check.run(current)
    return check.refused


def at_base(base: StoredOutput, destination: Destination, view: ClusterView) -> Find:
    """Finds an object as the base left it on the cluster, in whichever overlay had it."""

    def find(identity: Identity) -> Resource | None:
        found = base.find(destination, identity)
        if found is not None:
            return stored_form(view).on_cluster(found)
        if view.inventory.source(identity) == "":  # the cluster's file says that it exists
            return view.find(identity)
        return None

    return find


def runtime_of(job: Resource) -> Identity | None:
    """None for any object but a TrainJob."""
    if job.group_kind != TRAIN_JOB:
        return None
    return runtime_identity(job)


def ran_at_base(unchanged: Resource, before: Find, view: ClusterView) -> Workload | None:
    """The pods that an object had with the base's runtimes. A review asks too, so they are worked out once."""
    return view.remember(("at base", unchanged.identity), lambda: predict_earlier(unchanged, view.target, before))


class _UpdateCheck:
    def __init__(
        self,
        workspace: Workspace,
        base: StoredOutput,
        destination: Destination,
        collector: FindingCollector,
        written: list[Resource],
        changed: set[Identity],
    ) -> None:
        self._workspace = workspace
        self._base = base
        self._collector = collector
        self._view = collector.view
        self._written = {current.identity for current in written}
        self._changed = changed
        self._before = at_base(base, destination, self._view)
        self._before_move = trainer_moves.cluster_before_move(workspace, self._view, self._before)
        self.refused: dict[Identity, list[Fault]] = {}

    def run(self, current: Resource) -> None:
        has_new_runtime = self._runtime_may_differ(current)
        if has_new_runtime:
            self._collector.add(current, self._pruned_needs(current))
        is_kept = self._view.find(current.identity) is not current
        feels_runtime = has_new_runtime and not is_kept and self._follows_runtime(current)
        is_update = current.identity in self._changed or feels_runtime
        is_moved = self._before_move is not None and current.group_kind == TRAIN_JOB
        if not (is_update or is_moved):
            return
        previous = self._before(current.identity)
        if previous is None:
            return
        if is_update and self._check_update(current, previous):
            return
        if is_moved and (then := self._before_move):
            self._collector.add(current, trainer_moves.rebuilt_differently(current, previous, then, self._view))

    def _check_update(self, current: Resource, previous: Resource) -> list[Fault]:
        faults = self._faults(current, previous)
        rejections = [fault for fault in faults if fault.outcome == "rejected"]
        if rejections and self._is_revert(current, previous):
            what = f"that the cluster refused the edit of {current.title} which this change undoes"
            self._collector.add(current, [NotChecked(what, "only the cluster knows")])
            return []
        if rejections:
            self.refused[current.identity] = rejections
        self._collector.add(current, [self._explained(current, previous, fault) for fault in faults])
        self._collector.check_update(current, previous)
        return faults

    def _faults(self, new: Resource, old: Resource) -> list[Fault]:
        form = stored_form(self._view)
        faults = form.update_faults(new, old, self._before)
        if not faults and self._before_move and new.group_kind == TRAIN_JOB:
            return trainer_moves.retyped_fields(form.on_cluster(new), form.as_served(old), self._view)
        return faults

    def _is_revert(self, current: Resource, previous: Resource) -> bool:
        def is_refused(new: Resource, old: Resource) -> bool:
            return any(fault.outcome == "rejected" for fault in self._faults(new, old))

        if reverts.is_named(current, self._workspace.accepted_reverts):
            return True
        return reverts.shown_by_git(self._base.files, current, previous, is_refused)

    def _explained(self, current: Resource, previous: Resource, fault: Fault) -> Fault:
        if fault.outcome != "rejected":
            return fault
        if on_change.mode(current, self._workspace.project.on_change) == "keep":
            # Someone replaced the kept file, which is how they say that the job may go.
            return fault._replace(severity="warning", help="delete the job from the cluster before this is synced")
        name = "/".join(filter(None, (current.namespace, current.name)))
        way_out = f"If it undoes an edit that the cluster refused, add `{reverts.FLAG} {name}`"
        remedy = fault.help
        if current.group_kind in JOB_KINDS and fault.rule == "immutable-field":
            remedy = f"to run the job again with this edit, {on_change.how_to_retry(current)}. Or else: {remedy}"
            if cause := next(self._edited_files(current, previous), None):
                remedy = f"{cause}: {remedy}"
        return fault._replace(help=f"{remedy}. {_FREEZES}. {way_out}")

    def _edited_files(self, job: Resource, previous: Resource) -> Iterator[str]:
        """A generated ConfigMap's name follows its content, so an edit of a script is an edit of the job."""
        for path in leaves(job.spec):
            names = [dig(version.spec, *path) for version in (previous, job)]
            if names[0] == names[1] or not all(isinstance(name, str) for name in names):
                continue
            old, new = (Identity("", "ConfigMap", job.namespace, name) for name in names)
            before, now = self._before(old), self._view.find(new)
            if before and now and without_hash(before.name) == without_hash(now.name):
                old_files, files = map_at(before.body, "data"), map_at(now.body, "data")
                changed = sorted(key for key in old_files | files if old_files.get(key) != files.get(key))
                yield f"the edit of {quoted(changed) or 'its content'} renames ConfigMap `{without_hash(now.name)}`"

    def _pruned_needs(self, job: Resource) -> Iterator[Fault]:
        """A job goes on with the pods that its earlier runtime gave it, and those may name what is now renamed."""
        view = self._view
        then = self._before(job.identity) and ran_at_base(job, self._before, view)
        if not then:
            return
        needs = [need.identity(job.namespace) for pods in then.pod_sets for need in references(pods) if need.name]
        source = view.find(job.identity) or job
        for need in dict.fromkeys(needs):
            is_gone = view.inventory.source(need) is None and not view.inventory.broken(need)
            if is_gone and self._before(need) and need not in self._written:
                message = f"{need.kind} `{need.name}` is pruned, and the pods that this job started with still need it"
                help = (
                    "if the job has ended, remove it from Git; if not, keep that object until it has, or rename the job"
                )
                yield Fault(message, help, source, ("metadata", "name"), "pruned-while-needed", severity="warning")

    def _follows_runtime(self, job: Resource) -> bool:
        """A job that started well from its snapshot is beyond the reach of any edit to its runtime."""
        if not release(self._view.target.trainer).snapshots_runtime:
            return True
        then = ran_at_base(job, self._before, self._view)
        return then is None or not then.built or any(fault.outcome for fault in then.faults)

    def _runtime_may_differ(self, job: Resource) -> bool:
        view = self._view
        wanted = runtime_of(job)
        if wanted is None:
            return False
        if view.overlay and view.inventory.source(wanted) == view.overlay.name:
            return wanted in self._changed
        earlier, now = self._before(wanted), view.find(wanted)
        return earlier is not None and now is not None and earlier.body != with_wave(now)
