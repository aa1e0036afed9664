"""Which rules are on for an overlay, how severe they are, and with which options."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from trainops._documents.origins import key_in, plain
from trainops._documents.paths import Json
from trainops._documents.patterns import matches_any
from trainops._findings import Finding, InputError, Severity
from trainops._project import config_schemas as shapes
from trainops._project.config_files import where
from trainops._project.model import Destination, Policy
from trainops._rules.page import rule_names
from trainops._rules.registry import default_rules, find_rule
from trainops._rules.rule import Check, Rule, Scope
from trainops._schema.config_schema import bad_setting, shape_findings, spelling
from trainops._text import did_you_mean

_ENABLED = "enabled"


class ActiveRule(NamedTuple):
    rule: Rule
    check: Check  # with its options bound


class Settings:
    def __init__(self, active: Sequence[ActiveRule], severities: dict[str, str]) -> None:
        self._active = active
        self._severities = severities
        self._by_subject: dict[tuple[Scope, str], list[ActiveRule]] = {}

    def rules_for(self, scope: Scope, kind: str = "") -> list[ActiveRule]:
        if (scope, kind) not in self._by_subject:
            self._by_subject[scope, kind] = [
                each for each in self._active if each.rule.scope == scope and kind in (each.rule.kinds or (kind,))
            ]
        return self._by_subject[scope, kind]

    def severity(self, rule: str, own: Severity) -> Severity | None:
        """What the policy makes of a finding's own severity. None: the rule is off."""
        chosen = self._severities.get(rule, own)
        return "error" if chosen == "error" else "warning" if chosen == "warning" else None


class Policies:
    """The policy files of a project. Raises InputError for an unknown rule or option."""

    def __init__(self, policies: Sequence[Policy] = ()) -> None:
        if findings := [finding for policy in policies for finding in _faults(policy)]:
            raise InputError(*findings)
        self._policies = policies
        self._settings: dict[tuple[int, ...], Settings] = {}

    def settings(self, destination: Destination) -> Settings:
        """Raises InputError if two policies that are equally narrow disagree."""
        matching = tuple(index for index, policy in enumerate(self._policies) if applies(policy, destination))
        if matching not in self._settings:
            self._settings[matching] = _resolve([self._policies[index] for index in matching])
        return self._settings[matching]


def applies(policy: Policy, destination: Destination) -> bool:
    return matches_any(destination.cluster, policy.clusters) and matches_any(destination.overlay, policy.overlays)


def options_shape(name: str) -> Json:
    rule = find_rule(name)
    declared = rule.options if rule else {}
    return shapes.record({"severity": shapes.SEVERITY, **declared})


def _faults(policy: Policy) -> Iterator[Finding]:
    named = [(f"{name}", where(name)) for name in policy.rules] + [(w.rule, w.position) for w in policy.waivers]
    for name, position in named:
        if name not in rule_names():
            help = did_you_mean(name, rule_names(), "`trainops explain` lists the rules")
            yield bad_setting(f"there is no rule `{name}`", help, position)
    for name, setting in policy.rules.items():
        if name in rule_names() and isinstance(setting, dict):
            yield from shape_findings(setting, options_shape(name), name, where(name))


def _resolve(policies: list[Policy]) -> Settings:
    names = dict.fromkeys(f"{name}" for policy in policies for name in policy.rules)
    chosen = {name: _merged(name, [policy for policy in policies if name in policy.rules]) for name in names}
    active = []
    for rule in _enabled_rules(chosen):
        options = chosen.get(rule.name, {})
        for option in rule.required:
            if option not in options:
                at = next(where(key_in(policy.rules, rule.name)) for policy in policies if rule.name in policy.rules)
                help = f"write `{rule.name}: {{{option}: ...}}`; `trainops explain {rule.name}` has an example"
                raise InputError(bad_setting(f"`{rule.name}` needs the option `{option}`", help, at))
        arguments = {_snake(key): value for key, value in options.items() if key in rule.options}
        active.append(ActiveRule(rule, partial(rule.check, **arguments) if arguments else rule.check))
    severities = {name: options.get("severity") if options[_ENABLED] else "off" for name, options in chosen.items()}
    return Settings(active, {name: severity for name, severity in severities.items() if severity})


def _enabled_rules(chosen: dict[str, Json]) -> list[Rule]:
    """Each function that reports at least one rule that is on, once."""
    enabled = dict(default_rules())
    for name, options in chosen.items():
        rule = find_rule(name)
        if rule and options[_ENABLED]:
            enabled[name] = rule
        else:
            enabled.pop(name, None)
    by_function = {enabled[name].check: enabled[name] for name in sorted(enabled)}
    return list(by_function.values())


def _merged(name: str, policies: list[Policy]) -> Json:
    """The narrower policy wins, option by option."""
    offers: dict[str, list[tuple[Policy, Any]]] = {}
    for policy in policies:
        for key, value in _options(name, policy.rules[name]).items():
            offers.setdefault(key, []).append((policy, value))
    merged = {}
    for key, offered in offers.items():
        (first, value), *rest = [each for each in offered if not any(_narrower(other, each[0]) for other, _ in offered)]
        if rival := next((policy for policy, other in rest if other != value), None):
            message = f"`{name}` is set otherwise at {where(key_in(first.rules, name))}, and neither policy is narrower"
            help = "make them agree, or narrow one's `match`"
            raise InputError(bad_setting(message, help, where(key_in(rival.rules, name))))
        merged[key] = value
    return merged


def _options(name: str, setting: Any) -> Json:
    given = setting if isinstance(setting, dict) else {"severity": setting}
    known = options_shape(name)["properties"]
    options = {
        f"{key}": spelling(value) if known[key].get("format") == "version" else plain(value)
        for key, value in given.items()
        if value is not None
    }
    enabled = options.get("severity") != "off"
    return {key: value for key, value in options.items() if enabled or key != "severity"} | {_ENABLED: enabled}


def _narrower(policy: Policy, other: Policy) -> bool:
    def within(inner: Policy, outer: Policy) -> bool:
        sides = ((inner.clusters, outer.clusters), (inner.overlays, outer.overlays))
        return all(matches_any(pattern, wider) for patterns, wider in sides for pattern in patterns)

    return within(policy, other) and not within(other, policy)


def _snake(name: str) -> str:
    return re.sub(r"[A-Z]", lambda capital: f"_{capital[0].lower()}", name)
