"""One project's objects on the cluster, and the Applications that sync them.

Where Applications race, the later ones are paused with Argo CD's skip-reconcile annotation until the first has acted.
"""

import json
import time
from contextlib import suppress
from functools import partial

from tests.e2e.commands import PATIENCE, dig, require

PAUSE = "argocd.argoproj.io/skip-reconcile"
REFRESH = "argocd.argoproj.io/refresh"
CLUSTER_SCOPED = "namespaces,clustertrainingruntimes,clusterqueues,resourceflavors,priorityclasses"
SECONDS_BETWEEN_REFRESHES = 20


class ArgoCD:
    def __init__(self, cluster, project):
        self.cluster, self.project = cluster, project

    # Reading

    def find(self, kinds="trainjobs"):
        def is_ours(metadata):
            return self.project.id in f"{metadata['name']} {metadata.get('namespace')}"

        return [found for found in self.cluster.objects(kinds) if is_ours(found["metadata"])]

    def uids(self, kinds="trainjobs"):
        """By name, without the objects that are being deleted."""
        everything = [found["metadata"] for found in self.find(kinds)]
        return {metadata["name"]: metadata["uid"] for metadata in everything if "deletionTimestamp" not in metadata}

    def apps(self):
        """By overlay. The root is `root`."""
        prefix = f"{self.project.id}-"
        return {app["metadata"]["name"].removeprefix(prefix): app for app in self.find("applications")}

    def _is_idle(self, app):
        return "operation" not in app and {PAUSE, REFRESH}.isdisjoint(app["metadata"].get("annotations", {}))

    def _has_begun(self, app):
        return dig(app, "status.operationState.syncResult.revision") == self.project.head

    def _has_acted(self, name):
        """The Application has found nothing to do about the last commit, or has done it, or has failed to."""
        app = self.apps()[name]
        if self._is_idle(app):
            return True
        operation = dig(app, "status.operationState")
        return self._has_begun(app) and ("retryCount" in operation or "SyncFailed" in json.dumps(operation))

    def _problem(self, app):
        """Empty if the Application is Synced at the last commit."""
        sync = dig(app, "status.sync") or {}
        operation = dig(app, "status.operationState") or {}
        is_synced = sync.get("status") == "Synced" and sync.get("revision") == self.project.head
        if is_synced and operation.get("phase") != "Running":
            return ""
        message = (dig(app, "status.conditions") or [operation])[0].get("message", "")
        return f"{app['metadata']['name']} is {sync.get('status')}: {message[-130:]}"

    # Waiting

    def wait(self, what, holds):
        deadline = time.monotonic() + PATIENCE
        while not holds():
            if time.monotonic() > deadline:
                problems = "; ".join(filter(None, map(self._problem, self.apps().values())))
                raise AssertionError(f"waited in vain for {what} ({problems or 'every Application is Synced'})")
            time.sleep(2)

    def await_synced(self, what="every Application to be Synced"):
        """Has each Application compared afresh, as polling would. A hard refresh would hide a stale cache."""
        refreshed = {}

        def is_due(name, app):
            if name not in refreshed:
                return True
            return time.monotonic() > refreshed[name] + SECONDS_BETWEEN_REFRESHES and self._problem(app)

        def all_synced():
            apps = self.apps()
            due = [name for name, app in apps.items() if is_due(name, app)]
            if due:
                refreshed.update(dict.fromkeys(due, time.monotonic()))
                self._annotate(due, f"{REFRESH}=normal")
                return False
            return "root" in apps and all(self._is_idle(app) and not self._problem(app) for app in apps.values())

        self.wait(what, all_synced)

    def await_job(self, name, *, suspended=False):
        """There is no kubelet, so a job runs once it has pods."""

        def has_arrived(job):
            has_pods = any(status.get("active") for status in dig(job, "status.jobsStatus") or [])
            is_suspended = bool(job["spec"].get("suspend"))
            return dig(job, "metadata.labels.job") == name and is_suspended == suspended and has_pods != suspended

        state = "be suspended" if suspended else "run"
        self.wait(f"`{name}` to {state}", lambda: any(map(has_arrived, self.find())))

    def await_pruned(self, kinds, *names):
        self.wait(f"the pruning of {', '.join(names)}", lambda: self.uids(kinds).keys().isdisjoint(names))
        self.await_synced()

    def await_kept(self, uids, kinds="trainjobs"):
        self.await_synced()
        lost = dict(uids.items() - self.uids(kinds).items())
        require(not lost, f"deleted or created anew: {', '.join(sorted(lost))}")
        listed = {entry["name"] for app in self.apps().values() for entry in dig(app, "status.resources") or []}
        require(listed >= uids.keys(), f"in no Application: {', '.join(uids.keys() - listed)}")

    # Acting

    def set_up(self):
        """The two commands of docs/argocd.md."""
        folder = self.project.folder / "manifests/bootstrap"
        self.cluster.kubectl("patch", "configmap", "argocd-cm", "--type=merge", f"--patch-file={folder}/argocd-cm.yaml")
        self.cluster.kubectl("apply", "--server-side", f"--filename={folder}/root/")

    def start(self):
        """Syncs the platform and then the teams, so that no race precedes the scenario's. Returns the jobs' UIDs."""
        self.project.generate(only="platform")
        self.project.commit()
        self.set_up()
        self.await_synced("the platform's first sync")
        self.project.generate("--base", "HEAD")  # so a later refusal is of the change, and not of the project
        self.project.commit()
        self.await_synced("the teams' first sync")
        for job in self.find():
            self.await_job(job["metadata"]["labels"]["job"])
        self.await_synced("every Application to stay Synced once its jobs run")
        return self.uids()

    def merge(self, *order, generate=True):
        """Commits. The Applications in `order` see the commit one by one, and then all the others do."""
        paused = list(self.apps())
        self._annotate(paused, f"{PAUSE}=true")
        if generate:
            self.project.generate()
        self.project.commit()
        for name in order:
            paused.remove(name)
            self._let_go_first(name, paused)
        self._annotate(list(self.apps()), f"{PAUSE}-", f"{REFRESH}=normal")

    def _let_go_first(self, name, paused):
        self._annotate([name], f"{PAUSE}-", f"{REFRESH}=normal")
        with suppress(AssertionError):  # once begun, it may rightly be waiting for one that is paused
            self.wait(name, partial(self._has_acted, name))
        begun = {other for other, app in self.apps().items() if self._has_begun(app)}
        went = name in begun or self._has_acted(name)
        require(went and begun.isdisjoint(paused), f"could not let {name} go first")

    def _annotate(self, apps, *annotations):
        names = [f"{self.project.id}-{app}" for app in apps]
        with suppress(AssertionError):  # the root may just have deleted one
            self.cluster.kubectl("annotate", "--overwrite", "applications", *names, *annotations)

    def clean_up(self):
        for kinds in ("applications", "appprojects", CLUSTER_SCOPED):
            self.wait(f"the deletion of {kinds}", partial(self._delete, kinds))

    def _delete(self, kinds):
        """True once none is left."""
        titles = [f"{found['kind']}/{found['metadata']['name']}" for found in self.find(kinds)]
        if titles:
            self.cluster.kubectl("delete", *titles, "--ignore-not-found", "--wait=false")
        return not titles
