"""Has the API server judge objects, and the Jobs and Pods predicted of them, by dry run."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from trainops._documents.paths import Json, dig, map_at, without
from trainops._documents.resources import Fault, Identity, Resource
from trainops._findings import Finding, NotChecked, Outcome, UsageError
from trainops._k8s.argocd import HOOK, SYNC_OPTIONS, annotation_items
from trainops._k8s.kinds import TRAIN_JOB
from trainops._live.cluster.client import Reply, Server, side_by_side
from trainops._live.cluster.status_errors import complaints, is_of_pod_security, placed
from trainops._output.manifests import with_wave
from trainops._pipeline.check_overlay import CheckedOverlay
from trainops._pipeline.collector import FindingCollector
from trainops._pipeline.workspace import Workspace
from trainops._predict.jobset.controller import children
from trainops._predict.jobset.template_pods import template_pods
from trainops._predict.kueue.local_queues import runs_here
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._predict.trainer.predict import runtime_identity
from trainops._text import did_you_mean

REFUSAL, WARNING = "server-refusal", "server-warning"
_NO_VERDICT = "no verdict from the server: "
_NO_RIGHT = "the context's user may not write it, which a dry run needs too"
_OF_RBAC = r'User ".*" cannot \w+ resource|attempting to grant RBAC permissions not currently held'
_A_VERDICT = r"typed patch object|denied the request"
_ABSENT = (
    r'(?P<kind>\w+)(?:\.[\w.]+)? "(?P<name>[^"]+)" not found',
    r"no (?P<kind>PriorityClass) with name (?P<name>\S+) was found",
)
# Without these a Pod is refused before Pod Security sees it.
_POD_NEEDS = ("serviceAccountName", "serviceAccount", "priorityClassName")

Result = Fault | NotChecked


class Batch(NamedTuple):
    """The objects of one overlay, or of loose files. `judge` takes the results."""

    collector: FindingCollector
    objects: Sequence[Resource]
    workloads: Sequence[Workload]


class Tally(NamedTuple):
    accepted: int
    refused: int
    undecided: int


class _Answer(NamedTuple):
    results: list[Result]
    verdict: str  # a field of Tally


def whole(checked: CheckedOverlay) -> CheckedOverlay:
    """For `Request.inspect`, in a run of one process."""
    return checked


def batch_of(checked: CheckedOverlay) -> Batch:
    workspace = checked.workspace
    collector = FindingCollector(checked.view, workspace.policies.settings(checked.destination), workspace.locator)
    return Batch(collector, checked.written, checked.workloads)


def cluster_for(workspace: Workspace, context: str, patterns: Sequence[str]) -> str:
    """The one cluster of the project that a context stands for."""
    names = list(workspace.clusters)
    if len(patterns) > 1:
        raise UsageError("a context is one cluster; give --cluster once")
    name = patterns[0] if patterns else names[0] if len(names) == 1 else context
    if name not in names and patterns:
        raise UsageError(f"no cluster is named `{name}`; {did_you_mean(name, names, f'there are: {names}')}")
    if name not in names:
        raise UsageError(f"say which cluster the context `{context}` is, with --cluster: {', '.join(names)}")
    return name


def ask(server: Server, batches: Sequence[Batch], known: Sequence[Finding]) -> Tally:
    """Adds the server's verdicts to each batch's judge. What `known` already has an error for is not asked again."""
    outcomes = {(*each.affected[0][1:], each.outcome) for each in known if each.severity == "error" and each.affected}
    questions: list[tuple[FindingCollector, _Asker, Resource, list[Resource]]] = []
    for collector, objects, workloads in batches:
        context = collector.view
        asker, by_owner = _Asker(server, context), {id(each.owner): each for each in workloads}
        for each in objects:
            place = (context.overlay.name if context.overlay else None, each.namespace or None, each.title)
            if each.identity in context.schema_invalid or (*place, "rejected") in outcomes:
                collector.add(each, [NotChecked(each.title, "not sent to the server: mend its errors first")])
                continue
            workload = None if (*place, "stuck") in outcomes else by_owner.get(id(each))
            questions.append((collector, asker, each, list(_made_of(context, workload)) if workload else []))
    server.collection("v1", "Pod")  # so that a server which does not answer costs one wait
    answers = side_by_side(lambda question: question[1].about(*question[2:]), questions)
    for (collector, _, owner, _), own in zip(questions, answers, strict=True):
        collector.add(owner, _distinct([result for answer in own for result in answer.results]))
    flat = [answer for own in answers for answer in own]
    tally = Tally(*(sum(answer.verdict == verdict for answer in flat) for verdict in Tally._fields))
    reasons = {each.why for answer in flat for each in answer.results if isinstance(each, NotChecked)}
    if not (tally.accepted or tally.refused) and _NO_VERDICT + _NO_RIGHT in reasons:
        raise server.failure("lets this user write none of the objects", "a dry run needs the rights of a real one")
    return tally


def _made_of(context: ClusterView, workload: Workload) -> Iterator[Resource]:
    owner = workload.owner
    if workload.is_submitted and runs_here(context, workload):
        made = (workload.job, *workload.objects, *children(workload), *template_pods(workload))
        yield from (each for each in made if each.identity != owner.identity and each.name)


def _sendable(predicted: Resource, namespace: str) -> Json:
    """Prediction knows neither an owner's UID nor the keys that a controller will make up."""
    metadata = {"namespace": namespace} | without(map_at(predicted.body, "metadata"), "ownerReferences")
    body = {**predicted.body, "metadata": metadata}
    if predicted.kind == "Secret":
        body["data"] = {key: value or "eA==" for key, value in map_at(body, "data").items()}
    return body


def _distinct(results: list[Result]) -> list[Result]:
    """The server warns of a Job for what it then refuses in its Pod."""
    faults = sorted((each for each in results if isinstance(each, Fault)), key=lambda each: each.rule != REFUSAL)
    first: dict[str, Result] = {}
    for fault in faults:
        first.setdefault(fault.message.partition(": ")[2] or fault.message, fault)
    return [*first.values(), *(each for each in results if isinstance(each, NotChecked))]


class _Asker:
    def __init__(self, server: Server, context: ClusterView) -> None:
        self._server, self._context = server, context
        self._changes: dict[Identity, bool] = {}

    def about(self, owner: Resource, made: list[Resource]) -> list[_Answer]:
        """An object, and unless it is refused, what controllers will make of it."""
        replaced = HOOK in owner.annotations or "Force=true" in annotation_items(owner, SYNC_OPTIONS)
        create = replaced or not dig(owner.body, "metadata", "name")
        answers = [self._judge(owner, owner, with_wave(owner), create)]
        if answers[0].verdict != "refused":
            answers += (self._judge(owner, each, _sendable(each, owner.namespace), create=True) for each in made)
        return answers

    def _judge(self, owner: Resource, subject: Resource, body: Json, create: bool) -> _Answer:
        own = subject is owner
        noun = "this object" if own else f"its {subject.kind}"
        title = owner.title if own else f"the {subject.kind} of {owner.title}"
        outcome: Outcome = "rejected" if own else "stuck"

        def undecided(why: str) -> _Answer:
            return _Answer([NotChecked(title, f"{_NO_VERDICT}{why}")], "undecided")

        def refused(reply: Reply) -> _Answer:
            help = "change it as the server says, or ask the cluster's administrators"
            faults: list[Result] = [
                Fault(f"the cluster refuses {noun}: {text:.1000}", help, subject, path, REFUSAL, outcome)
                for text, path in complaints(reply, body)
            ]
            return _Answer(faults, "refused")

        collection = self._server.collection(body["apiVersion"], subject.kind)
        if collection is None:
            if self._brings_kind(subject):
                return undecided("its CRD comes with the same sync")
            message = f"the cluster does not serve {subject.kind} in `{body['apiVersion']}`"
            help = "install its controller, or use a version that the cluster has"
            return _Answer([Fault(message, help, subject, ("apiVersion",), REFUSAL, outcome)], "refused")
        if collection.namespaced and not dig(body, "metadata", "namespace"):  # a kind that we had no schema for
            return undecided("it names no namespace")
        reply = self._server.dry_run(collection, body, create)
        # A name that is taken is found out only after admission.
        if reply.ok or reply.body.get("reason") == "AlreadyExists":
            return _Answer(list(self._remarks(reply, subject, body, noun)), "accepted")
        if not own and "exceeded quota" in reply.message:
            message = f"for now there is no room for {noun}: {complaints(reply, body)[0][0]}"
            help = "it starts when other pods have ended, if the quota is large enough"
            return _Answer([Fault(message, help, owner, ("metadata", "name"), WARNING, severity="warning")], "accepted")
        if (why := self._excuse(reply, subject, body)) is None:
            return refused(reply)
        if subject.kind == "Pod" and why != _NO_RIGHT and not body["spec"].keys().isdisjoint(_POD_NEEDS):
            again = self._server.dry_run(collection, {**body, "spec": without(body["spec"], *_POD_NEEDS)}, create)
            if is_of_pod_security(again.message) and self._excuse(again, subject, body) is None:
                return refused(again)
        return undecided(why)

    def _remarks(self, reply: Reply, subject: Resource, body: Json, noun: str) -> Iterator[Result]:
        relabelled = bool(subject.namespace) and self._will_change(Identity("", "Namespace", "", subject.namespace))
        if relabelled and subject.kind == "Pod":
            yield NotChecked(f"pods against the new labels of Namespace/{subject.namespace}", "the sync sets them")
        for warning in reply.warnings:
            if not (relabelled and is_of_pod_security(warning)):
                for text, path in placed(warning, body):
                    message = f"the cluster warns of {noun}: {text:.1000}"
                    yield Fault(message, "it is admitted all the same", subject, path, WARNING, severity="warning")

    def _excuse(self, reply: Reply, subject: Resource, body: Json) -> str | None:
        """Why a refusal says nothing of the object, if it does not."""
        text, namespace = reply.message, dig(body, "metadata", "namespace") or ""
        if reply.status == 403 and re.search(_OF_RBAC, text):
            return _NO_RIGHT
        for match in (each for pattern in _ABSENT for each in re.finditer(pattern, text)):
            if absent := self._in_sync(match["kind"], namespace, match["name"]):
                return f"the sync has yet to create {absent}"
        if "does not support dry run" in text:
            return "one of the cluster's webhooks does not support dry runs"
        if "status unknown for quota" in text:
            return "the cluster has not counted its quota yet"
        # An unknown field comes back as a 500, and a webhook chooses its own status.
        if (reply.status in (409, 429) or reply.status >= 500) and not re.search(_A_VERDICT, text):
            return f"the server failed: {text:.200}"
        changed = next(filter(self._will_change, self._judged_by(text, subject, namespace)), None)
        return changed and f"the refusal may rest on {changed.kind}/{changed.name}, which the sync changes"

    def _judged_by(self, text: str, subject: Resource, namespace: str) -> Iterator[Identity]:
        """The objects that admission read to reach this refusal."""
        identities = self._context.inventory.identities
        if is_of_pod_security(text):
            yield Identity("", "Namespace", "", namespace)
        elif re.search(r"(?:exceeded|failed) quota|usage per |limit to request ratio", text):
            yield from (*identities("", "ResourceQuota", namespace), *identities("", "LimitRange", namespace))
        elif policy := re.search(r"ValidatingAdmissionPolicy '([^']+)' with binding '([^']+)'", text):
            for suffix, name in (("", policy[1]), ("Binding", policy[2])):
                yield Identity("admissionregistration.k8s.io", f"ValidatingAdmissionPolicy{suffix}", "", name)
        elif "admission webhook" in text:
            if subject.group_kind == TRAIN_JOB and ".trainer.kubeflow.org" in text:
                yield from filter(None, [runtime_identity(subject)])
            elif "katib" in text:
                yield Identity("", "Namespace", "", namespace)
        elif "immutable" not in text:
            yield from (each.identity for each in self._crds_of(subject))

    def _in_sync(self, kind: str, namespace: str, name: str) -> str | None:
        """The server spells a kind in any case, and often as a plural."""
        if (kind.lower(), name) == ("serviceaccount", "default"):
            return "the namespace's ServiceAccount/default"
        for each in self._context.remember((_Asker, namespace), lambda: self._visible_from(namespace)):
            if each.name == name and kind.lower() in (each.kind.lower() + ending for ending in ("", "s", "es")):
                return f"{each.kind}/{name}"
        return None

    def _visible_from(self, namespace: str) -> list[Identity]:
        return [each for each in self._context.inventory.owners if each.namespace in ("", namespace)]

    def _crds_of(self, subject: Resource) -> list[Resource]:
        crds = self._context.all("apiextensions.k8s.io", "CustomResourceDefinition")
        return [each for each in crds if (each.spec["group"], each.spec["names"]["kind"]) == subject.group_kind]

    def _brings_kind(self, subject: Resource) -> bool:
        return any(each.identity in self._context.inventory.owners for each in self._crds_of(subject))

    def _will_change(self, identity: Identity) -> bool:
        """Whether the sync creates or alters an object. If the user may not find out, it is taken not to."""
        if identity not in self._changes:
            wanted = self._context.find(identity) if identity in self._context.inventory.owners else None
            self._changes[identity] = wanted is not None and self._differs(wanted)
        return self._changes[identity]

    def _differs(self, wanted: Resource) -> bool:
        collection = self._server.collection(wanted.body["apiVersion"], wanted.kind)
        live = collection and self._server.get(collection.path(wanted.namespace, wanted.name))
        if not (collection and live and live.ok):
            return not live or live.status == 404
        after = self._server.dry_run(collection, wanted.body, create=False)
        if not after.ok:
            return not wanted.labels.items() <= map_at(live.body, "metadata", "labels").items()
        return any(dig(live.body, *path) != dig(after.body, *path) for path in (("spec",), ("metadata", "labels")))
