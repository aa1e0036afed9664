"""The small project, generated and committed, for tests of what a later change does."""

from tests.support.projects import JOB, OBJECTS, edit, example_project, trainops
from tests.support.repositories import commit

TEAM = "manifests/clusters/gpu/team"


def released(folder, *texts):
    example_project(folder, *texts)
    trainops("generate", cwd=folder)
    return commit(folder)


def remove_the_teams_objects(project):
    """On purpose: to empty the file that holds them would look like an accident."""
    edit(project / "overlays/team/kustomization.yaml", "[objects.yaml]", "[]")
    (project / OBJECTS).unlink()


def job(mode):
    return JOB.replace("  name: resnet\n", f"  name: resnet\n  annotations: {{trainops/on-change: {mode}}}\n")


def generate(project, *arguments):
    return trainops("generate", "--format", "json", *arguments, cwd=project)


def verdicts(result):
    return [(finding["rule"], finding["severity"]) for finding in result.json["findings"]]
