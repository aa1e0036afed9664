"""Has the API server check objects, and the Jobs and Pods predicted of them, by dry run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from trainops._documents.paths import Json, dig, map_at, without
from trainops._documents.resources import Fault, Identity, Resource
from trainops._findings import Affected, Finding, NotChecked, Outcome, UsageError
from trainops._k8s.argocd import HOOK, SYNC_OPTIONS, annotation_items
from trainops._live.cluster.client import Collection, Reply, Server, side_by_side
from trainops._live.cluster.inconclusive import PendingSync, lacks_permission
from trainops._live.cluster.status_errors import causes_in_text, is_about_pod_security, refusal_causes
from trainops._output.manifests import with_wave
from trainops._pipeline.check_overlay import CheckedOverlay
from trainops._pipeline.collector import FindingCollector
from trainops._pipeline.workspace import Workspace
from trainops._predict.jobset.controller import children
from trainops._predict.jobset.template_pods import template_pods
from trainops._predict.kueue.local_queues import runs_here
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.workload import Workload
from trainops._text import did_you_mean

REFUSAL = "server-refusal"
WARNING = "server-warning"
# If one of these names an object that is not there yet, a Pod is refused before Pod Security sees it.
_POD_REFERENCES = ("serviceAccountName", "serviceAccount", "priorityClassName")
_PLACEHOLDER_DATA = "eA=="

Result = Fault | NotChecked


class Batch(NamedTuple):
    """The objects of one overlay, or of standalone files. `collector` takes the results."""

    collector: FindingCollector
    objects: Sequence[Resource]
    workloads: Sequence[Workload]


class Tally(NamedTuple):
    accepted: int
    refused: int
    undecided: int


class _Answer(NamedTuple):
    results: Sequence[Result]
    status: Literal["accepted", "refused", "undecided"]
    lacks_permission: bool = False


class _Question(NamedTuple):
    collector: FindingCollector
    runner: _DryRunner
    owner: Resource
    predicted: list[Resource]  # what controllers will make of it


class _Subject(NamedTuple):
    """An object to send: a user's own, or one that is predicted of it."""

    owner: Resource
    resource: Resource
    body: Json

    @property
    def is_predicted(self) -> bool:
        return self.resource is not self.owner

    @property
    def noun(self) -> str:
        if self.is_predicted:
            return f"its {self.resource.kind}"
        return "this object"

    @property
    def outcome(self) -> Outcome:
        if self.is_predicted:
            return "stuck"
        return "rejected"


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
    if patterns:
        name = patterns[0]
        if name not in names:
            raise UsageError(f"no cluster is named `{name}`; {did_you_mean(name, names, f'there are: {names}')}")
        return name
    if len(names) == 1:
        return names[0]
    if context not in names:
        raise UsageError(f"say which cluster the context `{context}` is, with --cluster: {', '.join(names)}")
    return context


def ask(server: Server, batches: Sequence[Batch], known: Sequence[Finding]) -> Tally:
    """Adds the server's answers to each batch's collector. What `known` already has an error for is not sent."""
    outcomes = _known_outcomes(known)
    questions = [question for batch in batches for question in _questions(server, batch, outcomes)]
    server.collection("v1", "Pod")  # so that a server which does not answer costs one wait
    replies = side_by_side(lambda question: question.runner.answers(question.owner, question.predicted), questions)
    all_answers: list[_Answer] = []
    for question, answers in zip(questions, replies, strict=True):
        question.collector.add(question.owner, _distinct([result for answer in answers for result in answer.results]))
        all_answers += answers
    counts = Counter(answer.status for answer in all_answers)
    tally = Tally(counts["accepted"], counts["refused"], counts["undecided"])
    if not (tally.accepted or tally.refused) and any(answer.lacks_permission for answer in all_answers):
        raise server.failure("lets this user write none of the objects", "a dry run needs the rights of a real one")
    return tally


def _known_outcomes(known: Sequence[Finding]) -> set[tuple[Affected, Outcome]]:
    errors = [finding for finding in known if finding.severity == "error" and finding.affected]
    return {(error.affected[0]._replace(cluster=None), error.outcome) for error in errors}


def _questions(server: Server, batch: Batch, outcomes: set[tuple[Affected, Outcome]]) -> Iterator[_Question]:
    view = batch.collector.view
    runner = _DryRunner(server, view)
    overlay = view.overlay.name if view.overlay else None
    workloads = {id(workload.owner): workload for workload in batch.workloads}
    for resource in batch.objects:
        place = Affected(overlay=overlay, namespace=resource.namespace or None, object=resource.title)
        if resource.identity in view.schema_invalid or (place, "rejected") in outcomes:
            skipped = NotChecked(resource.title, "not sent to the server: fix its errors first")
            batch.collector.add(resource, [skipped])
            continue
        predicted = []
        if id(resource) in workloads and (place, "stuck") not in outcomes:
            predicted = _predicted_objects(view, workloads[id(resource)])
        yield _Question(batch.collector, runner, resource, predicted)


def _predicted_objects(view: ClusterView, workload: Workload) -> list[Resource]:
    if not (workload.is_submitted and runs_here(view, workload)):
        return []
    objects = (workload.job, *workload.objects, *children(workload), *template_pods(workload))
    return [resource for resource in objects if resource.identity != workload.owner.identity and resource.name]


def _sendable(predicted: Resource, namespace: str) -> Json:
    """Prediction knows neither an owner's UID nor the keys that a controller will make up."""
    metadata = {"namespace": namespace} | without(map_at(predicted.body, "metadata"), "ownerReferences")
    body = {**predicted.body, "metadata": metadata}
    if predicted.kind == "Secret":
        body["data"] = {key: value or _PLACEHOLDER_DATA for key, value in map_at(body, "data").items()}
    return body


def _distinct(results: list[Result]) -> list[Result]:
    """The server warns of a Job for what it then refuses in its Pod. Only the refusal is kept."""
    faults = [result for result in results if isinstance(result, Fault)]
    by_cause: dict[str, Result] = {}
    for fault in sorted(faults, key=lambda fault: fault.rule != REFUSAL):
        cause = fault.message.partition(": ")[2] or fault.message
        by_cause.setdefault(cause, fault)
    return [*by_cause.values(), *(result for result in results if isinstance(result, NotChecked))]


class _DryRunner:
    def __init__(self, server: Server, view: ClusterView) -> None:
        self._server = server
        self._sync = PendingSync(server, view)

    def answers(self, owner: Resource, predicted: list[Resource]) -> list[_Answer]:
        """About an object, and unless it is refused, about what controllers will make of it."""
        is_replaced = HOOK in owner.annotations or "Force=true" in annotation_items(owner, SYNC_OPTIONS)
        create = is_replaced or not dig(owner.body, "metadata", "name")
        answers = [self._send(_Subject(owner, owner, with_wave(owner)), create)]
        if answers[0].status != "refused":
            for resource in predicted:
                subject = _Subject(owner, resource, _sendable(resource, owner.namespace))
                answers.append(self._send(subject, create=True))
        return answers

    def _send(self, subject: _Subject, create: bool) -> _Answer:
        collection = self._server.collection(subject.body["apiVersion"], subject.resource.kind)
        if collection is None:
            if self._sync.brings_crd_of(subject.resource):
                return _undecided(subject, "its CRD comes with the same sync")
            return _not_served(subject)
        if collection.namespaced and not dig(subject.body, "metadata", "namespace"):  # we had no schema for its kind
            return _undecided(subject, "it names no namespace")
        reply = self._server.dry_run(collection, subject.body, create)
        # A name that is taken is found out only after admission.
        if reply.ok or reply.body.get("reason") == "AlreadyExists":
            return _Answer(list(self._warnings(subject, reply)), "accepted")
        if subject.is_predicted and "exceeded quota" in reply.message:
            return _waits_for_quota(subject, reply)
        why = self._sync.why_inconclusive(reply, subject.resource, subject.body)
        if why is None:
            return _refused(subject, reply)
        if lacks_permission(reply):
            return _undecided(subject, why)._replace(lacks_permission=True)
        return self._pod_security_refusal(subject, collection, create) or _undecided(subject, why)

    def _pod_security_refusal(self, subject: _Subject, collection: Collection, create: bool) -> _Answer | None:
        """Sends a Pod again without what it refers to, so that it gets as far as Pod Security."""
        if subject.resource.kind != "Pod" or subject.body["spec"].keys().isdisjoint(_POD_REFERENCES):
            return None
        body = {**subject.body, "spec": without(subject.body["spec"], *_POD_REFERENCES)}
        reply = self._server.dry_run(collection, body, create)
        if not is_about_pod_security(reply.message) or self._sync.why_inconclusive(reply, subject.resource, body):
            return None
        return _refused(subject, reply)

    def _warnings(self, subject: _Subject, reply: Reply) -> Iterator[Result]:
        resource = subject.resource
        relabelled = bool(resource.namespace) and self._sync.changes(Identity("", "Namespace", "", resource.namespace))
        if relabelled and resource.kind == "Pod":
            yield NotChecked(f"pods against the new labels of Namespace/{resource.namespace}", "the sync sets them")
        for warning in reply.warnings:
            if relabelled and is_about_pod_security(warning):
                continue
            for text, path in causes_in_text(warning, subject.body):
                message = f"the cluster warns of {subject.noun}: {text:.1000}"
                yield Fault(message, "it is admitted all the same", resource, path, WARNING, severity="warning")


def _undecided(subject: _Subject, why: str) -> _Answer:
    title = subject.owner.title
    if subject.is_predicted:
        title = f"the {subject.resource.kind} of {title}"
    return _Answer([NotChecked(title, f"no verdict from the server: {why}")], "undecided")


def _refused(subject: _Subject, reply: Reply) -> _Answer:
    help = "change it as the server says, or ask the cluster's administrators"
    faults = []
    for text, path in refusal_causes(reply, subject.body):
        message = f"the cluster refuses {subject.noun}: {text:.1000}"
        faults.append(Fault(message, help, subject.resource, path, REFUSAL, subject.outcome))
    return _Answer(faults, "refused")


def _not_served(subject: _Subject) -> _Answer:
    message = f"the cluster does not serve {subject.resource.kind} in `{subject.body['apiVersion']}`"
    help = "install its controller, or use a version that the cluster has"
    return _Answer([Fault(message, help, subject.resource, ("apiVersion",), REFUSAL, subject.outcome)], "refused")


def _waits_for_quota(subject: _Subject, reply: Reply) -> _Answer:
    message = f"for now there is no room for {subject.noun}: {refusal_causes(reply, subject.body)[0].text}"
    help = "it starts when other pods have ended, if the quota is large enough"
    return _Answer([Fault(message, help, subject.owner, ("metadata", "name"), WARNING, severity="warning")], "accepted")
