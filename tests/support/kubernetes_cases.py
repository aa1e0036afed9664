"""The tables of Kubernetes objects whose fate is known."""

from pathlib import Path
from typing import NamedTuple

import yaml

from trainops._k8s.versions import Version, parse_version

_TESTS = Path(__file__).parents[1]
RELEASES = [Version(1, minor) for minor in range(29, 38)]


class Case(NamedTuple):
    title: str
    body: dict
    before: dict | None
    releases: list
    outcome: str
    gives: str | None


def job(container=(), pod=(), metadata=(), job=()):
    spec = {"restartPolicy": "Never", "containers": [{"name": "main", "image": "busybox", **dict(container)}]}
    template = {"metadata": dict(metadata), "spec": spec | dict(pod)}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": "train"},
        "spec": {"template": template, **dict(job)},
    }


def _body(entry, name):
    parts = {key: entry[key] for key in ("container", "pod", "metadata", "job") if key in entry}
    if "object" in entry:
        return {"apiVersion": "v1", "metadata": {"name": name}, **entry["object"]}
    return job(**parts) | {"metadata": {"name": name}}


def _read(path):
    for index, (title, entry) in enumerate(yaml.load((_TESTS / path).read_text(), yaml.CSafeLoader).items()):
        name = f"case-{index}"
        since, until = parse_version(entry.get("since", "1.0")), parse_version(entry.get("until", "2.0"))
        yield Case(
            title,
            _body(entry, name),
            _body(entry["before"], name) if "before" in entry else None,
            [release for release in RELEASES if since <= release <= until],
            entry.get("outcome", "rejected" if "gives" in entry else "runs"),
            entry.get("gives"),
        )


FAULTS = list(_read("predict/apiserver/faults.yaml"))
DISAGREEMENTS = list(_read("differential/disagreements.yaml"))
