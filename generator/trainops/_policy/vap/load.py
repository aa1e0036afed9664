"""Reads policies and bindings, and refuses what the API server would refuse."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from trainops._cel.engine import CelCompileError, Expression
from trainops._documents.origins import origin_at
from trainops._documents.paths import Path, dig, list_at, map_at, spell
from trainops._documents.resources import Resource
from trainops._findings import Finding, InputError, Position
from trainops._k8s.kinds import GroupKind
from trainops._k8s.selectors import Requirement, requirements_of
from trainops._policy.vap.expressions import compile_in_policy, reads_only_metadata
from trainops._policy.vap.model import (
    BINDING,
    GROUP,
    POLICY,
    AdmissionPolicies,
    Binding,
    Clause,
    Match,
    ParamRef,
    Policy,
    ResourceRule,
)
from trainops._schema.catalog import NEWEST_KUBERNETES, NEWEST_TRAINER, schemas_for
from trainops._schema.check import check_object
from trainops._text import did_you_mean, nearest

_API_VERSIONS = (f"{GROUP}/v1", f"{GROUP}/v1beta1")  # both have the same fields
_OPERATIONS = ("CREATE", "UPDATE", "DELETE", "CONNECT", "*")
_EXCLUDED_BY = {"Deny": "Warn", "Warn": "Deny"}
_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")


def load_policies(resources: Sequence[Resource]) -> AdmissionPolicies:
    """Compile the objects under `policies/`. Raises InputError with every fault in them."""
    findings: list[Finding] = []
    policies: list[Policy] = []
    bindings: dict[str, list[Binding]] = {}
    others: list[Resource] = []
    first_by_name: dict[tuple[str, str], Resource] = {}
    policy_names = [resource.name for resource in resources if _meant_kind(resource) == POLICY]
    for resource in resources:
        kind = _meant_kind(resource)
        if kind is None:
            others.append(resource)
            continue
        reader = _Reader(resource, findings)
        first = first_by_name.setdefault((kind, resource.name), resource)
        if not reader.is_schema_valid(kind, first):
            continue
        if kind == POLICY:
            policies.append(reader.policy())
        else:
            bindings.setdefault(resource.spec.get("policyName") or "", []).append(reader.binding(policy_names))
    if findings:
        raise InputError(*findings)
    bound = (policy._replace(bindings=tuple(bindings.get(policy.name, ()))) for policy in policies)
    return AdmissionPolicies(tuple(bound), tuple(others))


def _meant_kind(resource: Resource) -> str | None:
    """A misspelt policy must not pass for a parameter."""
    if resource.kind in (POLICY, BINDING):
        return resource.kind
    if resource.group != GROUP or resource.kind.startswith(("Mutating", "ValidatingWebhook")):
        return None
    return nearest(resource.kind, (POLICY, BINDING)) or POLICY


def _without_subresources(resources: tuple[str, ...]) -> tuple[str, ...]:
    """`pods` and `pods/*` name the resource itself, and `pods/exec` does not."""
    split = (resource.partition("/") for resource in resources)
    return tuple(name for name, _, subresource in split if subresource in ("", "*"))


class _Reader:
    """Reads one object, adding its faults to `findings`. What it returns is of use only if there are none."""

    def __init__(self, source: Resource, findings: list[Finding]) -> None:
        self.source = source
        self.findings = findings
        self.variables: dict[str, Expression | None] = {}
        self.compiled: list[Expression] = []

    def is_schema_valid(self, kind: str, first: Resource) -> bool:
        """`first` is the first object of this kind and name."""
        source = self.source
        before = len(self.findings)
        if source.kind != kind:
            self.refuse(("kind",), f"`{GROUP}` has no kind `{source.kind}`", f"did you mean `{kind}`?")
        elif source.body["apiVersion"] not in _API_VERSIONS:
            self.refuse(("apiVersion",), f"`{source.body['apiVersion']}` has no `{kind}`", f"use `{_API_VERSIONS[0]}`")
        elif first is not source:
            help = f"rename it, or remove the one at {first.position(('metadata', 'name'))}"
            self.refuse(("metadata", "name"), f"there is another {kind} named `{source.name}`", help)
        else:
            current = source._replace(body=source.body | {"apiVersion": _API_VERSIONS[0]})
            for fault in check_object(schemas_for(NEWEST_KUBERNETES, NEWEST_TRAINER), current):
                if fault.severity != "warning":
                    self.refuse(fault.path, fault.message, fault.help, source.position(fault.path, fault.on_key))
        return len(self.findings) == before

    def policy(self) -> Policy:
        spec = self.source.spec
        match = self.match(("spec", "matchConstraints"))
        self.require(("spec", "matchConstraints", "resourceRules"), "list the resources that the policy is for")
        if not spec.get("auditAnnotations"):
            self.require(("spec", "validations"), "add one, with an `expression`")
        param_kind = self.param_kind()
        conditions = self.clauses("matchConditions", "expression", "condition")
        self.distinct("matchConditions", "name")
        self.distinct("variables", "name")
        self.distinct("auditAnnotations", "key")
        self.define_variables()
        validations = self.clauses("validations", "expression", "validation")
        annotations = self.clauses("auditAnnotations", "valueExpression", "annotation")
        return Policy(
            source=self.source,
            match=match,
            conditions=conditions,
            variables={name: expression for name, expression in self.variables.items() if expression},
            validations=validations,
            annotations=annotations,
            param_kind=param_kind,
            fails_closed=self.choice(("spec", "failurePolicy"), ("Fail", "Ignore")) != "Ignore",
            metadata_only=all(map(reads_only_metadata, self.compiled)),
        )

    def param_kind(self) -> GroupKind | None:
        if self.source.spec.get("paramKind") is None:
            return None
        api_version = self.require(("spec", "paramKind", "apiVersion")) or ""
        group, _, _ = api_version.rpartition("/")
        return group, self.require(("spec", "paramKind", "kind"))

    def define_variables(self) -> None:
        for index, variable in enumerate(list_at(self.source.spec, "variables")):
            name = dig(variable, "name") or ""
            if name and not (name.isascii() and name.isidentifier()):
                help = "use letters, digits and `_`, and start with a letter"
                self.refuse(("spec", "variables", index, "name"), f"`{name}` cannot name a variable", help)
            self.variables[name] = self.expression(("spec", "variables", index, "expression"), "variable")

    def binding(self, policies: list[str]) -> Binding:
        name = self.require(("spec", "policyName"))
        if name and name not in policies:
            help = did_you_mean(name, policies, "add the policy, or remove this binding")
            self.refuse(("spec", "policyName"), f"`policies/` has no {POLICY} named `{name}`", help)
        path: Path = ("spec", "validationActions")
        actions = tuple(self.require(path, "add `validationActions: [Deny]`, or `[Warn]`") or ())
        for index, action in enumerate(actions):
            self.choice((*path, index), ("Deny", "Warn", "Audit"))
            earlier = actions[:index]
            if action in earlier or _EXCLUDED_BY.get(action, action) in earlier:
                self.refuse((*path, index), "`validationActions` says twice what to do", f"remove `{action}`")
        return Binding(self.source, actions, self.match(("spec", "matchResources")), self.param_ref())

    def param_ref(self) -> ParamRef | None:
        path = ("spec", "paramRef")
        given = dig(self.source.body, *path)
        if given is None:
            return None
        has_name = bool(given.get("name"))
        has_selector = given.get("selector") is not None
        if has_name == has_selector:
            self.refuse(path, "`paramRef` needs either `name` or `selector`", "give exactly one of them")
        self.require((*path, "parameterNotFoundAction"), "add `parameterNotFoundAction: Deny`, or `Allow`")
        required = self.choice((*path, "parameterNotFoundAction"), ("Allow", "Deny")) == "Deny"
        selector = self.selector((*path, "selector"))
        return ParamRef(given.get("name") or "", given.get("namespace") or "", selector, required)

    def match(self, path: Path) -> Match:
        return Match(
            self.rules((*path, "resourceRules")),
            self.rules((*path, "excludeResourceRules")),
            self.selector((*path, "namespaceSelector")),
            self.selector((*path, "objectSelector")),
            self.choice((*path, "matchPolicy"), ("Exact", "Equivalent")) == "Exact",
        )

    def rules(self, path: Path) -> tuple[ResourceRule, ...]:
        return tuple(self.rule((*path, index)) for index in range(len(list_at(self.source.body, *path))))

    def rule(self, path: Path) -> ResourceRule:
        operations = self.rule_list(path, "operations")
        groups = self.rule_list(path, "apiGroups")
        versions = self.rule_list(path, "apiVersions")
        resources = self.rule_list(path, "resources")
        for index in range(len(operations)):
            self.choice((*path, "operations", index), _OPERATIONS)
        self.refuse_unmatchable(path, groups, resources)
        scope = self.choice((*path, "scope"), ("Cluster", "Namespaced", "*")) or "*"
        names = tuple(list_at(self.source.body, *path, "resourceNames"))
        return ResourceRule(operations, groups, versions, _without_subresources(resources), names, scope)

    def rule_list(self, path: Path, key: str) -> tuple[str, ...]:
        entries = self.require((*path, key), f'list them, or write `{key}: ["*"]`') or ()
        # Among resources, `*` leaves the subresources to be listed.
        if key != "resources" and "*" in entries and len(entries) > 1:
            self.refuse((*path, key), f"`{key}` has other entries beside `*`", "keep `*` alone, or remove it")
        return tuple(entry or "" for entry in entries)

    def refuse_unmatchable(self, path: Path, groups: tuple[str, ...], resources: tuple[str, ...]) -> None:
        """The server accepts these mistakes, and the policy then never matches anything."""
        for index, name in enumerate(resources):
            if name != name.lower():
                help = "write the plural in lower case, as `kubectl api-resources` shows it"
                self.refuse((*path, "resources", index), f"`{name}` is not the name of a resource", help)
        for index, name in enumerate(groups):
            if "/" in name or name in ("v1", "core"):
                help = f'write "{name.rpartition("/")[0]}", and put the version in `apiVersions`'
                self.refuse((*path, "apiGroups", index), f"`{name}` is not an API group", help)

    def selector(self, path: Path) -> tuple[Requirement, ...]:
        for index, term in enumerate(list_at(self.source.body, *path, "matchExpressions")):
            at = (*path, "matchExpressions", index)
            self.require((*at, "key"))
            if not self.require((*at, "operator")):
                continue
            operator = self.choice((*at, "operator"), _OPERATORS)
            if operator in ("In", "NotIn"):
                self.require((*at, "values"), "list the values, or use `Exists`")
            elif operator in _OPERATORS and term.get("values"):
                self.refuse((*at, "values"), f"`{operator}` takes no `values`", "remove them, or use `In`")
        return requirements_of(map_at(self.source.body, *path))

    def clauses(self, field: str, key: str, role: str) -> tuple[Clause, ...]:
        clauses = []
        for index, entry in enumerate(list_at(self.source.spec, field)):
            at = ("spec", field, index)
            expression = self.expression((*at, key), role)
            message = (dig(entry, "message") or "").strip()
            if "\n" in message:
                self.refuse((*at, "message"), "`message` has more than one line", "write it on one, or fold it with >-")
            self.choice((*at, "reason"), ("Forbidden", "Invalid", "RequestEntityTooLarge"))
            message_expression = None
            if dig(entry, "messageExpression"):
                message_expression = self.expression((*at, "messageExpression"), "message")
            if expression:
                clauses.append(Clause(expression, (*at, key), message, message_expression))
        return tuple(clauses)

    def expression(self, path: Path, role: str) -> Expression | None:
        source = self.require(path)
        if not source:
            return None
        try:
            expression = compile_in_policy(source, role, self.source.spec.get("paramKind") is not None, self.variables)
        except CelCompileError as error:
            message = f"the expression does not compile: {error.message}"
            self.refuse(path, message, error.help or "correct the expression", self.place_within(path, error))
            return None
        self.compiled.append(expression)
        return expression

    def place_within(self, path: Path, error: CelCompileError) -> Position | None:
        """The very character, if the text in the file is that of the expression; else where the expression starts."""
        origin = origin_at(self.source.trace(), path)
        if origin and origin.content and error.line:
            file, line, column = origin.content
            return Position(file, line + error.line - 1, column + max(error.column, 1) - 1)
        return origin.position if origin else None

    def distinct(self, field: str, key: str) -> None:
        entries = range(len(list_at(self.source.spec, field)))
        names = [self.require(("spec", field, index, key)) for index in entries]
        for index, name in enumerate(names):
            if name and name in names[:index]:
                self.refuse(("spec", field, index, key), f"`{field}` has `{name}` twice", "rename one, or remove it")

    def require(self, path: Path, help: str = "") -> Any:
        value = dig(self.source.body, *path)
        is_blank = isinstance(value, str) and not value.strip()
        if is_blank or not value:
            self.refuse(path, f"`{spell(path)}` is missing or empty", help or f"add `{path[-1]}`")
            return None
        return value

    def choice(self, path: Path, choices: Iterable[str]) -> Any:
        value = dig(self.source.body, *path)
        if value is not None and value not in choices:
            help = did_you_mean(value, choices, f"use one of {', '.join(choices)}")
            self.refuse(path, f"`{spell(path)}` cannot be `{value}`", help)
        return value

    def refuse(self, path: Path, message: str, help: str, at: Position | None = None) -> None:
        at = at or self.source.position(path) or Position("policies")
        self.findings.append(Finding("invalid-policy", message, help, at, field=spell(path)))
