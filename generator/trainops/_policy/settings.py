"""Which rules are on for an overlay, how severe they are, and with which options."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from trainops._documents.origins import key_in, plain
from trainops._documents.paths import Json
from trainops._documents.patterns import matches_any
from trainops._findings import Finding, InputError, Position, Severity
from trainops._project import config_schemas as shapes
from trainops._project.config_files import where
from trainops._project.model import Destination, Policy
from trainops._rules.page import rule_names
from trainops._rules.registry import default_rules, find_rule
from trainops._rules.rule import Check, Rule, Scope
from trainops._schema.config_schema import bad_setting, shape_findings, spelling
from trainops._text import did_you_mean

_ENABLED = "enabled"  # among a rule's options, so that a narrower policy overrides it like any other


class ActiveRule(NamedTuple):
    rule: Rule
    check: Check  # with its options bound


class _Choice(NamedTuple):
    """The value that one policy gives to one option."""

    policy: Policy
    value: Any


class Settings:
    """The rules of one overlay. `severities` has those that a policy sets, with None for a rule that is off."""

    def __init__(self, active: Sequence[ActiveRule], severities: dict[str, Severity | None]) -> None:
        self._active = active
        self._severities = severities
        self._by_subject: dict[tuple[Scope, str], list[ActiveRule]] = {}

    def rules_for(self, scope: Scope, kind: str = "") -> list[ActiveRule]:
        if (scope, kind) not in self._by_subject:
            self._by_subject[scope, kind] = [active for active in self._active if active.rule.is_for(scope, kind)]
        return self._by_subject[scope, kind]

    def severity(self, rule: str, own: Severity) -> Severity | None:
        """What the policy makes of a finding's own severity. None: the rule is off."""
        return self._severities.get(rule, own)


class Policies:
    """The policy files of a project. Raises InputError for an unknown rule or option."""

    def __init__(self, policies: Sequence[Policy] = ()) -> None:
        findings = [finding for policy in policies for finding in _invalid_settings(policy)]
        if findings:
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


def _invalid_settings(policy: Policy) -> Iterator[Finding]:
    for name in policy.rules:
        yield from _unknown_rule(f"{name}", where(name))
    for waiver in policy.waivers:
        yield from _unknown_rule(waiver.rule, waiver.position)
    for name, setting in policy.rules.items():
        if name in rule_names() and isinstance(setting, dict):
            yield from shape_findings(setting, options_shape(name), name, where(name))


def _unknown_rule(name: str, position: Position) -> Iterator[Finding]:
    if name not in rule_names():
        help = did_you_mean(name, rule_names(), "`trainops explain` lists the rules")
        yield bad_setting(f"there is no rule `{name}`", help, position)


def _resolve(policies: list[Policy]) -> Settings:
    names = dict.fromkeys(f"{name}" for policy in policies for name in policy.rules)
    options_by_rule = {name: _merged_options(name, policies) for name in names}
    active = [_activate(rule, options_by_rule.get(rule.name, {}), policies) for rule in _enabled_rules(options_by_rule)]
    severities: dict[str, Severity | None] = {}
    for name, options in options_by_rule.items():
        if not options[_ENABLED]:
            severities[name] = None
        elif "severity" in options:
            severities[name] = options["severity"]
    return Settings(active, severities)


def _enabled_rules(options_by_rule: dict[str, Json]) -> list[Rule]:
    """Each function that reports at least one rule that is on, once."""
    enabled = dict(default_rules())
    for name, options in options_by_rule.items():
        rule = find_rule(name)
        if rule and options[_ENABLED]:
            enabled[name] = rule
        else:
            enabled.pop(name, None)
    by_function = {enabled[name].check: enabled[name] for name in sorted(enabled)}
    return list(by_function.values())


def _activate(rule: Rule, options: Json, policies: list[Policy]) -> ActiveRule:
    for option in rule.required:
        if option not in options:
            enabling = next(policy for policy in policies if rule.name in policy.rules)
            message = f"`{rule.name}` needs the option `{option}`"
            help = f"write `{rule.name}: {{{option}: ...}}`; `trainops explain {rule.name}` has an example"
            raise InputError(bad_setting(message, help, _setting_position(enabling, rule.name)))
    arguments = {_snake_case(option): value for option, value in options.items() if option in rule.options}
    if not arguments:
        return ActiveRule(rule, rule.check)
    return ActiveRule(rule, partial(rule.check, **arguments))


def _merged_options(name: str, policies: list[Policy]) -> Json:
    choices: dict[str, list[_Choice]] = {}
    for policy in policies:
        if name in policy.rules:
            for option, value in _options(name, policy.rules[name]).items():
                choices.setdefault(option, []).append(_Choice(policy, value))
    return {option: _narrowest_value(name, competing) for option, competing in choices.items()}


def _narrowest_value(name: str, choices: list[_Choice]) -> Any:
    """The narrower policy wins, option by option."""
    winner, *equals = [choice for choice in choices if not _is_overridden(choice, choices)]
    for rival in equals:
        if rival.value != winner.value:
            first = _setting_position(winner.policy, name)
            message = f"`{name}` is set otherwise at {first}, and neither policy is narrower"
            help = "make them agree, or narrow one's `match`"
            raise InputError(bad_setting(message, help, _setting_position(rival.policy, name)))
    return winner.value


def _is_overridden(choice: _Choice, choices: list[_Choice]) -> bool:
    policy = choice.policy
    return any(_is_within(other.policy, policy) and not _is_within(policy, other.policy) for other in choices)


def _is_within(inner: Policy, outer: Policy) -> bool:
    """Whether `outer` matches all that `inner` matches."""
    covers_clusters = all(matches_any(pattern, outer.clusters) for pattern in inner.clusters)
    return covers_clusters and all(matches_any(pattern, outer.overlays) for pattern in inner.overlays)


def _options(name: str, setting: Any) -> Json:
    """One policy's setting of a rule as plain values. A bare word is a severity."""
    if not isinstance(setting, dict):
        setting = {"severity": setting}
    option_shapes = options_shape(name)["properties"]
    options: Json = {}
    for option, value in setting.items():
        if value is None:
            continue
        is_version = option_shapes[option].get("format") == "version"  # as a number, 1.30 would be 1.3
        options[f"{option}"] = spelling(value) if is_version else plain(value)
    options[_ENABLED] = options.get("severity") != "off"
    if not options[_ENABLED]:
        del options["severity"]
    return options


def _setting_position(policy: Policy, name: str) -> Position:
    return where(key_in(policy.rules, name))


def _snake_case(name: str) -> str:
    return re.sub(r"[A-Z]", lambda capital: f"_{capital[0].lower()}", name)
