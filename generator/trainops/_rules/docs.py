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
path starts another file; for a project, cluster, policy or kustomization file, only the keys that differ are shown.
"""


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
    rows = "".join(f"| [`{name}`](#{name}) | {level(name)} | {summary(name)} |\n" for name in rule_names())
    pages = "".join(f"\n## {name}\n\n{full_page(name)}\n" for name in rule_names())
    return f"{_PREFACE}\n| Rule | Default | Finds |\n| --- | --- | --- |\n{rows}{pages}"
