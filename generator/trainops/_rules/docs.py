"""The rules' pages, as `explain` and docs/rules.md show them."""

from __future__ import annotations

from trainops._rules.page import read_page, rule_names
from trainops._rules.registry import find_rule
from trainops._rules.rule import Rule

_PREFACE = """# Rules

`trainops explain RULE` prints one of these pages, and `make docs` writes this file from them.
[Policy](policy.md) says how to set a rule's severity and options, and how to waive a finding.
A rule that is `off` is opt-in: it runs once it is configured, and is then an error.
Where some cases have another severity than the default, the page says which.

The examples are laid over a small project: cluster `gpu` (Kubernetes 1.34, Trainer 2.3), a platform overlay with the
ClusterTrainingRuntime `torch-distributed`, and overlay `team`, which lists `objects.yaml`. A comment that is just a
path starts another file; for a project, cluster, policy or kustomization file, only the keys that differ are shown."""

# What goes wrong, in the order in which a job meets it. The keys are the pages' `topic`.
_TOPICS = {
    "files": "The files cannot be built as they are meant",
    "releases": "The cluster has another release",
    "kubernetes": "Kubernetes refuses an object or its pods",
    "trainer": "Trainer refuses the job, or cannot build it",
    "settings": "A setting misses the pods",
    "queues": "The job never leaves its queue",
    "capacity": "The pods wait for nodes, quota or an object",
    "commands": "The container runs the wrong thing",
    "network": "The nodes do not reach each other",
    "devices": "GPUs or memory go unused, or run out",
    "storage": "The job does not get its data",
    "lifecycle": "The job does not end, or does not restart",
    "updates": "An edit harms a job that exists",
    "argocd": "Argo CD would stall, delete or apply the wrong thing",
    "policy": "A policy is broken",
    "kubeflow": "Searches, pipelines, v1 jobs and notebooks",
}


def summary(name: str) -> str:
    first_paragraph, _, _ = read_page(name).text.partition("\n\n")
    return " ".join(first_paragraph.split())


def level(name: str) -> str:
    """The rule's default, as a policy file would write it."""
    page = read_page(name)
    return "off" if page.opt_in else page.severity


def full_page(name: str) -> str:
    """The page, and for a rule that is a function, its default and its options."""
    text = read_page(name).text
    rule = find_rule(name)
    if rule is None:
        return text
    first_paragraph, _, rest = text.partition("\n\n")
    paragraphs = [f"{first_paragraph}\nDefault: {level(name)}.", rest]
    if rule.options:
        paragraphs += ["Options:", "\n".join(_option_line(rule, option) for option in rule.options)]
    return "\n\n".join(paragraphs)


def _option_line(rule: Rule, option: str) -> str:
    required = " (required)" if option in rule.required else ""
    return f"- `{option}`{required}: {rule.options[option].get('description', '')}"


def manual() -> str:
    by_title: dict[str, list[str]] = {title: [] for title in _TOPICS.values()}
    for name in rule_names():
        by_title[_TOPICS[read_page(name).topic]].append(name)
    contents = "\n".join(f"- [{title}](#{_anchor(title)})" for title in by_title)
    sections = [_section(title, names) for title, names in by_title.items()]
    index = ",\n".join(map(_link, rule_names()))
    return "\n\n".join([_PREFACE, f"{contents}\n- [Index](#index)", *sections, f"## Index\n\n{index}\n"])


def _section(title: str, names: list[str]) -> str:
    rows = [f"| {_link(name)} | {level(name)} | {summary(name)} |" for name in names]
    table = "\n".join(["| Rule | Default | Finds |", "| --- | --- | --- |", *rows])
    pages = [f"### {name}\n\n{full_page(name)}" for name in names]
    return "\n\n".join([f"## {title}", table, *pages])


def _link(name: str) -> str:
    return f"[`{name}`](#{name})"


def _anchor(title: str) -> str:
    return title.lower().replace(",", "").replace(" ", "-")
