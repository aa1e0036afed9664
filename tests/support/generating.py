"""The small project, generated and committed, for tests of what a later change does."""

from tests.support.projects import JOB, example_project, trainops
from tests.support.repositories import commit

TEAM = "manifests/clusters/gpu/team"


def released(folder, *texts):
    example_project(folder, *texts)
    trainops("generate", cwd=folder)
    return commit(folder)


def job(mode):
    return JOB.replace("  name: resnet\n", f"  name: resnet\n  annotations: {{trainops/on-change: {mode}}}\n")


def generate(project, *arguments):
    return trainops("generate", "--format", "json", *arguments, cwd=project)


def verdicts(result):
    return [(finding["rule"], finding["severity"]) for finding in result.json["findings"]]
