"""Each scenario raises AssertionError unless it holds, and may return a remark.

It looks only at what is on the cluster, never at the generated files.
"""

import json

from tests.e2e.commands import dig, require
from tests.e2e.project import IMAGE, KUEUE, resource, runtime

NEXT_IMAGE = "registry.example.com/ml/train:2"
SCENARIOS = {}
# A refused edit freezes its Application. docs/argocd.md has the ways out.
KNOWN_TO_FAIL = {"refused-edit"}


def scenario(function):
    SCENARIOS[function.__name__.replace("_", "-")] = function
    return function


@scenario
def quantities(project, argocd):
    """A job whose values the cluster respells does not freeze its Application."""
    job = project.job("first", gpus=8, volumes=[{"name": "scratch", "emptyDir": {"sizeLimit": "1024Mi"}}])
    job["spec"]["trainer"]["env"] = [{"name": "CPU", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}}]
    team = project.team("team", job)
    before = argocd.start()
    team.append(project.job("later", gpus=8))
    argocd.merge("root")
    argocd.await_job("later")
    argocd.await_kept(before)


@scenario
def late_runtime(project, argocd):
    """A job that is refused for lack of its runtime is retried, though another has started beside it."""
    team = project.team("team")
    argocd.start()
    project.overlays["platform"].append(runtime(f"{project.id}-new"))
    needy = project.job("needy")
    needy["spec"]["runtimeRef"]["name"] = f"{project.id}-new"
    team += [project.job("plain"), needy]
    argocd.merge("root", "team")
    argocd.await_job("plain")
    argocd.await_job("needy")
    argocd.await_synced()


@scenario
def git_rename(project, argocd):
    """A removed job is pruned, though Git takes another team's new job for a rename of it."""
    one = project.team("one", project.job("stays"), project.job("removed"))
    two = project.team("two", project.job("other"))
    argocd.start()
    one.pop()
    two.append(project.job("similar"))
    argocd.merge("root")
    argocd.await_job("similar")
    argocd.await_pruned("trainjobs", "removed")


@scenario
def emptied_overlay(project, argocd):
    project.team("one", project.job("confined"))
    project.team("two", project.job("unconfined"))
    del project.namespaces["two"]
    argocd.start()
    project.overlays |= {"one": [], "two": []}
    argocd.merge("root")
    argocd.await_pruned("trainjobs,localqueues", "confined", "unconfined", "training")  # the Namespaces stay


@scenario
def last_of_namespace(project, argocd):
    project.overlays["platform"] += project.team("one") + project.team("two")
    del project.overlays["one"], project.overlays["two"]
    jobs = [project.job("stays", f"{project.id}-one"), project.job("removed", f"{project.id}-two")]
    project.overlays["both"] = jobs
    require("removed" in argocd.start(), "the job was not created")
    jobs.pop()
    argocd.merge("root")
    argocd.await_pruned("trainjobs", "removed")


@scenario
def last_of_kind(project, argocd):
    project.overlays["platform"].append(resource("scheduling.k8s.io/v1", "PriorityClass", project.id, value=10))
    argocd.start()
    require(argocd.uids("priorityclasses"), "the PriorityClass was not created")
    project.overlays["platform"].pop()
    argocd.merge("root")
    argocd.await_pruned("priorityclasses", project.id)


@scenario
def renamed_overlay(project, argocd):
    project.team("old", project.job("running"))
    argocd.start()
    project.overlays["new"] = project.overlays.pop("old")
    project.namespaces["new"] = project.namespaces["old"]
    return refused_or_kept(project, argocd, "trainjobs")


@scenario
def moved_objects(project, argocd):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claim = resource("v1", "PersistentVolumeClaim", "data", spec=spec)
    old = project.team("old", project.job("stays"), project.job("moved"), claim)
    project.overlays["new"] = [resource("v1", "ConfigMap", "other")]
    project.namespaces["new"] = project.namespaces["old"]
    argocd.start()
    project.overlays["new"] += [old.pop(), old.pop()]
    return refused_or_kept(project, argocd, "trainjobs,persistentvolumeclaims")


def refused_or_kept(project, argocd, kinds):
    """The overlay `old`, which loses objects, syncs first."""
    before = argocd.uids(kinds)
    error = project.generate("--base", "HEAD", may_refuse=True)
    if error:
        return f"refused by generate --base: {error}"
    argocd.merge("old", "root", generate=False)
    argocd.await_kept(before, kinds)
    return "merged in one step, and the UIDs are the same"


@scenario
def resume(project, argocd):
    """Without Kueue, a job is paused by `suspend: true` in Git, and resumed by removing it."""
    project.has_kueue = False
    project.overlays = {"platform": [runtime(project.id)]}
    job = project.job("paused")
    project.team("team", job)
    before = argocd.start()
    running = job["spec"]
    for spec in (running | {"suspend": True}, running):
        job["spec"] = spec
        argocd.merge("root")
        argocd.await_job("paused", suspended="suspend" in spec)
        argocd.await_kept(before)


@scenario
def refused_edit(project, argocd):
    """An edit that got past review does not stop another job."""
    job = project.job("edited")
    team = project.team("team", job)
    before = argocd.start()
    job["spec"]["trainer"]["image"] = NEXT_IMAGE
    team.append(project.job("added"))
    project.generate(may_refuse=True)
    argocd.merge("root", generate=False)
    argocd.await_job("added")  # the Application need not be Synced
    require(before.items() <= argocd.uids().items(), "the edited job was deleted")


@scenario
def eviction(project, argocd):
    """What Kueue writes when it evicts and readmits a job is no difference."""
    project.team("team", project.job("evicted", nodeSelector={"disk": "fast"}))
    before = argocd.start()
    for active in (False, True):
        patch = ("--type=merge", f"--patch={json.dumps({'spec': {'active': active}})}")
        argocd.cluster.kubectl("patch", "workload", *argocd.uids("workloads"), f"-n={project.id}-team", *patch)
        argocd.await_job("evicted", suspended=not active)
        argocd.await_kept(before)


@scenario
def keep_and_rerun(project, argocd):
    kept, again = project.job("kept", on_change="keep"), project.job("again", on_change="rerun")
    project.team("team", kept, again)
    before = argocd.start()
    kept["spec"]["trainer"]["image"] = again["spec"]["trainer"]["image"] = NEXT_IMAGE
    argocd.merge("root")
    argocd.await_pruned("trainjobs", *(before.keys() - {"kept"}))
    argocd.await_job("again")
    argocd.await_kept({"kept": before.get("kept", "")})
    images = sorted((dig(job, "metadata.labels.job"), dig(job, "spec.trainer.image")) for job in argocd.find())
    require(images == [("again", NEXT_IMAGE), ("kept", IMAGE)], f"the jobs are {images}")


@scenario
def confinement(project, argocd):
    """Files put in the output by hand. Each has a team of its own, since one refusal stops a whole sync."""
    name = f"{project.id}-foreign"
    foreign = {
        "one": resource("v1", "ConfigMap", name, f"{project.id}-two"),
        "two": resource("v1", "Namespace", name),
        "three": resource(KUEUE, "ResourceFlavor", name),
    }
    for team in foreign:
        project.team(team)
    argocd.start()
    for team, body in foreign.items():
        project.write(f"{dig(argocd.apps()[team], 'spec.source.path')}/foreign.yaml", body)
    argocd.merge(*foreign, generate=False)
    created = [body["kind"] for body in foreign.values() if name in argocd.uids(body["kind"])]
    require(not created, f"confined teams created a foreign {', '.join(created)}")
    argocd.wait("three refusals", lambda: all("not permitted" in json.dumps(argocd.apps()[team]) for team in foreign))


def upgrade(project, argocd, previous_trainops):
    """Regenerating with this trainops restarts nothing that an older one started."""
    for team in ("early", "late"):
        jobs = [project.job(f"{team}-{mode}", on_change=mode) for mode in ("keep", "rerun")]
        project.team(team, project.job(team, nodeSelector={"disk": "fast"}), *jobs)
    trainops, project.trainops = project.trainops, previous_trainops
    before = argocd.start()
    project.trainops = trainops
    argocd.merge("early", "root")
    argocd.set_up()
    argocd.await_kept(before)
    require(argocd.uids() == before, "a job was started a second time")
