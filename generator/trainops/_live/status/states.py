"""A job's state, and the reason for it in its author's terms.

Controllers give their reasons only as text, so this reads theirs. A text that is not known is passed on as it is.
"""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

from trainops._documents.paths import Json, Path, dig, list_at, map_at
from trainops._k8s.kinds import EXPERIMENT, OPTIMIZATION_JOB, kind_names
from trainops._live.status.observe import Observed, condition, created, name_of
from trainops._predict.kueue.local_queues import QUEUE_LABEL
from trainops._text import counted

State = Literal["Absent", "Unknown", "Queued", "Suspended", "Starting", "Stuck", "Running", "Complete", "Failed"]
_ROLE_LABELS = ("jobset.sigs.k8s.io/replicatedjob-name", "training.kubeflow.org/replica-type")
_SEARCHES = kind_names([EXPERIMENT, OPTIMIZATION_JOB])
_NO_IMAGE = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName")
_FIELD = re.compile(r'job "(?P<job>[^"]+)".* is invalid: \[?spec\.template\.(?P<path>[\w.\[\]]+): (?P<problem>.*)')


class Cause(NamedTuple):
    """What to edit. `locate` turns it into a line."""

    what: Literal["queue", "size", "amount", "nodes", "container", "field", "deadline", "suspend"]
    role: str = ""  # the pod set
    name: str = ""  # the resource, or the container
    path: Path = ()  # within the container, or the pod template


class Status(NamedTuple):
    state: State
    since: str | None = None
    reason: str = ""
    help: str = ""
    cause: Cause | None = None


def status_of(seen: Observed) -> Status:
    job = seen.job
    if ended := condition(job, "Complete", "Completed", "Succeeded"):
        return Status("Complete", _time(ended))
    if ended := condition(job, "Failed"):
        return _failure(seen, ended)
    if dig(job, "spec", "suspend") or dig(job, "spec", "runPolicy", "suspend"):
        return _suspension(seen)
    if job.get("kind") in _SEARCHES:
        return _search(job)
    for pod in seen.pods or ():
        if obstacle := _obstacle(pod, seen):
            return obstacle._replace(since=obstacle.since or created(pod))
    return _progress(seen)


def _search(job: Json) -> Status:
    """Its pods belong to its trials."""
    started = condition(job, "Running") or condition(job, "Created")
    if started is None:
        return Status("Starting", created(job))
    trials = dig(job, "status", "trialsRunning")
    return Status("Running", _time(started), counted(trials, "trial") if isinstance(trials, int) else "")


def _progress(seen: Observed) -> Status:
    """Of a job that is resumed, and none of whose pods is held up."""
    job = seen.job
    resumed = _time(condition(job, "Suspended", status="False")) or created(job)
    running = [pod for pod in seen.pods or () if dig(pod, "status", "phase") == "Running"]
    pending = [pod for pod in seen.pods or () if dig(pod, "status", "phase") == "Pending"]
    if not pending and (refusal := _refusal(seen)):
        return refusal._replace(since=resumed)
    if running and not pending:
        return Status("Running", _time(condition(seen.admission, "PodsReady")) or resumed, counted(len(running), "pod"))
    if seen.pods is None and any(entry.get("ready") for entry in list_at(job, "status", "jobsStatus")):
        return Status("Running", resumed)
    return Status(
        "Starting", resumed, f"{len(running)} of its {counted(len(seen.pods), 'pod')} run" if seen.pods else ""
    )


def _time(found: Json | None) -> str | None:
    return found.get("lastTransitionTime") if found else None


def _role(body: Json) -> str:
    labels = map_at(body, "metadata", "labels")
    return next((f"{labels[key]}" for key in _ROLE_LABELS if key in labels), "")


def _containers(pod: Json) -> list[Json]:
    return list_at(pod, "status", "initContainerStatuses") + list_at(pod, "status", "containerStatuses")


def _failure(seen: Observed, failed: Json) -> Status:
    status = Status("Failed", _time(failed), f"{failed.get('message') or failed.get('reason') or ''}")
    if failed.get("reason") == "DeadlineExceeded":
        return status._replace(reason="it ran past its deadline", help="allow it more time", cause=Cause("deadline"))
    exits = [(pod, container) for pod in seen.pods or () for container in _containers(pod) if _exit(container)]
    if not exits:
        return status
    # The others fail because the first did.
    first = _crash(*min(exits, key=lambda pair: f"{_exit(pair[1]).get('finishedAt')}"))
    return first._replace(state="Failed", since=status.since)


def _exit(container: Json) -> Json:
    """How it last ended, if that was a failure."""
    ended = map_at(container, "state", "terminated") or map_at(container, "lastState", "terminated")
    return ended if ended.get("exitCode") else {}


def _crash(pod: Json, container: Json) -> Status:
    ended, name = _exit(container), f"{container.get('name')}"
    if ended.get("reason") == "OOMKilled":
        reason = f"container `{name}` of pod `{name_of(pod)}` ran out of memory"
        return Status("Stuck", None, reason, "raise its memory limit", Cause("amount", _role(pod), "memory"))
    reason = f"container `{name}` of pod `{name_of(pod)}` exited with status {ended.get('exitCode')}"
    help = f"read `kubectl logs -n {dig(pod, 'metadata', 'namespace')} {name_of(pod)} -c {name}`"
    return Status("Stuck", None, reason, help, Cause("container", _role(pod), name, ("command", 0)))


def _suspension(seen: Observed) -> Status:
    since = _time(condition(seen.job, "Suspended")) or created(seen.job)
    if seen.admission is None:
        if dig(seen.job, "metadata", "labels", QUEUE_LABEL):
            return Status("Queued", since, "Kueue has not taken it up, or its Workload is not in view")
        return Status("Suspended", since, "`suspend` is set", "remove that to start it", Cause("suspend"))
    if dig(seen.admission, "spec", "active") is False:
        why = dig(condition(seen.admission, "Evicted"), "message") or "its Workload is not active"
        return Status("Stuck", since, f"Kueue has given it up: {why}")
    if admitted := condition(seen.admission, "Admitted"):
        return Status("Starting", _time(admitted), "Kueue has admitted it, and has yet to resume it")
    if condition(seen.admission, "QuotaReserved"):
        return Status("Queued", since, "it has its quota, and waits for its queue's admission checks")
    pending = condition(seen.admission, "QuotaReserved", status="False") or {}
    status = _in_queue(f"{pending.get('message') or ''}", pending.get("reason") == "Inadmissible")
    if evicted := condition(seen.admission, "Evicted"):
        how = "was preempted by another job" if evicted.get("reason") == "Preempted" else "was evicted"
        status = status._replace(reason=f"it {how}, and now {status.reason}")
    return status._replace(since=since)


def _in_queue(message: str, is_inadmissible: bool) -> Status:
    if found := re.search(r"LocalQueue (\S+) doesn't exist", message):
        reason = f"its namespace has no LocalQueue `{found[1]}`"
        return Status("Stuck", None, reason, "name a queue that exists", Cause("queue"))
    if found := re.search(r"insufficient unused quota for (\S+) in flavor (\S+), (\S+) more needed", message):
        return Status(
            "Queued", None, f"it waits for {found[3]} more {found[1]} of flavor `{found[2]}`, which others hold"
        )
    too_large = r"pod set (\S+): insufficient quota for (\S+) in flavor (\S+), .*\((\S+)\) > maximum capacity \((\S+)\)"
    if found := re.search(too_large, message):
        role, resource, flavor, asked, most = found.groups()
        reason = f"it asks for {asked} {resource}, and its queue can never give more than {most} of flavor `{flavor}`"
        return Status("Stuck", None, reason, "run fewer or smaller pods", Cause("size", role, resource))
    if is_inadmissible:
        return Status("Stuck", None, f"Kueue cannot admit it: {message}", cause=Cause("queue"))
    return Status("Queued", None, f"it waits in its queue: {message}".removesuffix(": "))


def _obstacle(pod: Json, seen: Observed) -> Status | None:
    """What keeps one pod from running."""
    if dig(pod, "metadata", "deletionTimestamp") or dig(pod, "status", "phase") not in ("Pending", "Running"):
        return None
    unscheduled = condition(pod, "PodScheduled", status="False")
    if unscheduled and unscheduled.get("reason") == "Unschedulable":
        return _without_a_node(pod, f"{unscheduled.get('message')}")._replace(since=_time(unscheduled))
    for container in _containers(pod):
        waiting, name = map_at(container, "state", "waiting"), f"{container.get('name')}"
        if waiting.get("reason") in _NO_IMAGE:
            reason = f"the image `{container.get('image')}` cannot be pulled"
            help = "check its name, and the pod's `imagePullSecrets`"
            return Status("Stuck", None, reason, help, Cause("container", _role(pod), name, ("image",)))
        if waiting.get("reason") == "CrashLoopBackOff" and _exit(container):
            return _crash(pod, container)
        if waiting.get("reason") in ("CreateContainerConfigError", "CreateContainerError", "RunContainerError"):
            reason = f"container `{name}` cannot start: {waiting.get('message')}"
            return Status("Stuck", None, reason, cause=Cause("container", _role(pod), name, ("name",)))
    if dig(pod, "status", "phase") == "Pending":
        for event in seen.warnings:
            if event.get("reason") == "FailedMount" and dig(event, "involvedObject", "name") == name_of(pod):
                cause = Cause("field", _role(pod), path=("spec", "volumes"))
                return Status("Stuck", None, f"a volume cannot be mounted: {event.get('message')}", cause=cause)
    return None


def _without_a_node(pod: Json, message: str) -> Status:
    if lacking := re.search(r"Insufficient ([\w./-]*\w)", message):
        reason = f"no node that its pods may use has enough free {lacking[1]}"
        help = "ask for less in each pod, or wait for a node to become free"
        return Status("Stuck", None, reason, help, Cause("amount", _role(pod), lacking[1]))
    reason = f"no node takes its pods: {message.partition(' preemption:')[0]}"
    return Status(
        "Stuck", None, reason, "check their node selector, tolerations and claims", Cause("nodes", _role(pod))
    )


def _refusal(seen: Observed) -> Status | None:
    """Why a Job or a pod is missing. Events outlive their cause, so one counts only while that is so."""
    jobs = {name_of(body): body for body in seen.batch_jobs}
    for event in seen.warnings:
        message, subject = f"{event.get('message')}", dig(event, "involvedObject", "name")
        if event.get("reason") == "JobCreationFailed" and not any(f'"{name}"' in message for name in jobs):
            return _refused_job(name_of(seen.job), message)
        if event.get("reason") == "FailedCreate" and _lacks_pods(jobs.get(subject, seen.job), seen):
            return _refused_pod(_role(jobs.get(subject, {})), message)
        if event.get("reason") == "TrainJobResourcesCreationFailed" and not (jobs or seen.pods):
            return Status("Stuck", None, f"Trainer cannot create its JobSet: {message}")
    return None


def _lacks_pods(batch_job: Json, seen: Observed) -> bool:
    if seen.pods is None or condition(batch_job, "Complete"):
        return False
    own = [pod for pod in seen.pods if name_of(pod).startswith(f"{name_of(batch_job)}-")]
    return len(own) < (dig(batch_job, "spec", "parallelism") or 1)


def _refused_job(jobset: str, message: str) -> Status:
    found = _FIELD.search(message)
    if found is None:
        return Status("Stuck", None, f"the API server refuses its Job: {message}")
    role = found["job"].removeprefix(f"{jobset}-").rpartition("-")[0]
    path = tuple(int(step) if step.isdigit() else step for step in re.findall(r"\w+", found["path"]))
    reason = f"the API server refuses `{found['path']}` of its pods: {found['problem']}"
    return Status("Stuck", None, reason, "correct that field", Cause("field", role, path=path))


def _refused_pod(role: str, message: str) -> Status:
    found = re.search(
        r"exceeded quota: (\S+), requested: ([^=]+)=([^,]+),.*used: [^=]+=([^,]+),.*limited: [^=]+=([^,]+)", message
    )
    if found is None:
        return Status(
            "Stuck", None, f"the API server refuses its pods: {message.partition('forbidden: ')[2] or message}"
        )
    quota, key, asked, used, most = found.groups()
    resource = key.removeprefix("requests.").removeprefix("limits.")
    reason = (
        f"each pod asks for {asked} {resource}, and ResourceQuota `{quota}` allows {most}, of which {used} are in use"
    )
    return Status("Stuck", None, reason, "ask for less, or have the quota raised", Cause("amount", role, resource))
