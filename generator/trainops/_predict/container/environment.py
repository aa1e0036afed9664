"""A container's variables, as the kubelet works them out and as a script then changes them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping

from trainops._documents.paths import Json, dig, list_at, map_at
from trainops._documents.resources import Identity, Resource
from trainops._k8s.pods import COMPLETION_INDEX
from trainops._predict.container.words import MOST_CHARACTERS, OWN_ADDRESS, OWN_INDEX, UNKNOWN, Place, unset

REFERENCE = re.compile(r"\$\$|\$\(([^)]*)\)")
# By convention a variable's name is in capitals, which tells `$(RANK)` from the shell's `$(hostname)`.
VARIABLE_NAME = re.compile(r"[A-Z][A-Z0-9_]+")
_SERVICE_VARIABLE = re.compile(r"KUBERNETES_\w+|\w+_SERVICE_(HOST|PORT\w*)|\w+_PORT_\d+_\w+")
_OWN_ADDRESS_FIELDS = ("metadata.name", "status.podIP")

Find = Callable[[str, str], Resource | None]  # a ConfigMap or Secret of the pod's namespace, by kind and name


def in_namespace(find: Callable[[Identity], Resource | None], namespace: str) -> Find:
    return lambda kind, name: find(Identity("", kind, namespace, name))


def expand(text: str, variables: Mapping[str, str]) -> str:
    """`$(NAME)` is replaced if it is known, and `$$` is one `$`."""
    return _replace_references(text, variables.get)


def _replace_references(text: str, value_of: Callable[[str], str | None]) -> str:
    def replacement(match: re.Match[str]) -> str:
        if match[0] == "$$":
            return "$"
        value = value_of(match[1])
        return match[0] if value is None else value

    return REFERENCE.sub(replacement, text)


class Environment:
    """`is_open` says that something out of view may set any variable: a Secret, an entrypoint, a sourced file."""

    def __init__(self, container: Place, values: dict[str, str], is_open: bool = False) -> None:
        self.values = values
        self.is_open = is_open
        self.unexported: frozenset[str] = frozenset()
        self.container = container
        self._assigned_at: dict[str, Place] = {}

    def copy(self) -> Environment:
        copy = Environment(self.container, dict(self.values), self.is_open)
        copy.unexported = self.unexported
        copy._assigned_at = dict(self._assigned_at)
        return copy

    def value(self, name: str) -> str:
        if name in self.values:
            return self.values[name]
        if self.is_open or _SERVICE_VARIABLE.fullmatch(name):
            return UNKNOWN
        return unset(name)

    def exported(self, name: str) -> str | None:
        if name in self.unexported:
            return None
        return self.values.get(name)

    def assign(self, name: str, value: str, place: Place, export: bool) -> None:
        if export:
            self.unexported -= {name}
        elif name not in self.values:
            self.unexported |= {name}
        self.values[name] = _bounded(value)
        self._assigned_at[name] = place

    def place(self, name: str) -> Place:
        """Where the variable got its value."""
        if name in self._assigned_at:
            return self._assigned_at[name]
        subject, path, _ = self.container
        for index, entry in reversed(list(enumerate(list_at(subject.body, *path, "env")))):
            if entry.get("name") == name:
                return Place(subject, (*path, "env", index, "value"))
        return Place(subject, (*path, "envFrom"))

    def expand(self, text: str) -> str:
        """As the kubelet does, with a hole for each reference that it may not resolve."""
        if "$" not in text:
            return text
        return _bounded(_replace_references(text, self._referenced))

    def _referenced(self, name: str) -> str | None:
        if name in self.values or VARIABLE_NAME.fullmatch(name):
            return self.value(name)
        return None


def _bounded(text: str) -> str:
    return text if len(text) <= MOST_CHARACTERS else UNKNOWN


def inherited_environment(place: Place, container: Json, find: Find) -> Environment:
    """What `envFrom` gives, before the first entry of `env`."""
    environment = Environment(place, {})
    for source in container.get("envFrom") or ():
        kind, field = ("ConfigMap", "configMapRef") if "configMapRef" in source else ("Secret", "secretRef")
        holder = find(kind, dig(source, field, "name") or "")
        if holder is None:
            environment.is_open = True
            continue
        for key, value in _data(holder):
            environment.values[f"{source.get('prefix') or ''}{key}"] = value
    return environment


def container_environment(place: Place, container: Json, find: Find) -> Environment:
    environment = inherited_environment(place, container, find)
    for entry in container.get("env") or ():
        environment.values[entry.get("name", "")] = entry_value(entry, environment, find)
    environment.values.setdefault("JOB_COMPLETION_INDEX", OWN_INDEX)  # the Job controller appends it
    return environment


def entry_value(entry: Json, earlier: Environment, find: Find) -> str:
    source = entry.get("valueFrom")
    if not source:
        return earlier.expand(f"{entry.get('value') or ''}")
    if "fieldRef" in source:
        field = dig(source, "fieldRef", "fieldPath") or ""
        if COMPLETION_INDEX in field:
            return OWN_INDEX
        return OWN_ADDRESS if field in _OWN_ADDRESS_FIELDS else UNKNOWN
    reference = map_at(source, "configMapKeyRef")
    holder = find("ConfigMap", reference.get("name") or "") if reference else None
    if holder is None:
        return UNKNOWN
    return dict(_data(holder)).get(reference.get("key", ""), UNKNOWN)


def _data(holder: Resource) -> Iterator[tuple[str, str]]:
    """A Secret's values stay unknown, so that no message can show one."""
    for field in ("data", "stringData"):
        for key, value in map_at(holder.body, field).items():
            yield key, UNKNOWN if holder.kind == "Secret" else f"{value or ''}"
