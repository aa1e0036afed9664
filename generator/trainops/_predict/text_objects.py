"""Objects that stand as YAML text in another, such as the job in a ConfigMap that a CronJob submits."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, partial

from trainops._documents.files import MANIFEST_SUFFIXES
from trainops._documents.origins import derive
from trainops._documents.paths import Json, Path, dig, leaves, list_at, map_at, spell
from trainops._documents.placeholders import any_mark_in, mark_in_fields
from trainops._documents.reader import parse_embedded
from trainops._documents.resources import Fault, Resource, resource
from trainops._findings import InputError, NotChecked
from trainops._k8s.kinds import CONFIG_MAP, CRON_JOB, JOB, JOB_KINDS, WORKLOAD_KINDS
from trainops._schema.catalog import Schemas

_KIND = r"""\bkind["']?\s*:\s*["']?(\w+)"""
_CONTAINERS = r"""\bcontainers["']?\s*:"""
_WORKLOAD_NAMES = frozenset(name for _, name in WORKLOAD_KINDS)

Found = Resource | Fault | NotChecked


def is_job(found: Resource) -> bool:
    """A job in text is whole. A Pod or a Deployment there is often a fragment, which some program completes."""
    return found.group_kind in JOB_KINDS


def text_paths(holder: Resource, schemas: Schemas) -> list[Path]:
    """Where the object has text that describes something with pods."""
    if holder.group_kind == CONFIG_MAP:
        paths: list[Path] = [("data", key) for key in map_at(holder.body, "data")]
    elif _may_submit(holder, schemas):
        paths = list(leaves(holder.spec, ("spec",)))
    else:
        return []
    return [path for path in paths if _described_kind(dig(holder.body, *path))]


def _may_submit(holder: Resource, schemas: Schemas) -> bool:
    if holder.group_kind in WORKLOAD_KINDS:
        return holder.group_kind in (JOB, CRON_JOB)
    kind = schemas.kind(holder.body["apiVersion"], holder.kind)
    return kind is None or not kind.product


def _described_kind(text: object) -> str | None:
    if not isinstance(text, str) or "apiVersion" not in text:
        return None
    kinds: list[str] = re.findall(_KIND, text)
    for kind in kinds:
        if kind in _WORKLOAD_NAMES and "spec" in text:
            return kind
    if kinds and re.search(_CONTAINERS, text):
        return kinds[0]
    return None


def objects_at(holder: Resource, path: Path) -> Iterator[Found]:
    """The objects in the text at one of `text_paths`, or why they cannot be checked."""
    text = dig(holder.body, *path)
    what = f"the {_described_kind(text)} in `{spell(path[-2:])}` of {holder.title}"
    try:
        documents = _documents(text)
    except InputError as error:
        yield _unreadable(holder, path, what, error)
        return
    if not any(map(_is_object, documents)):
        yield NotChecked(what, "it is part of other text")
    for index, document in enumerate(documents):
        if not _is_object(document):
            continue
        if mark := mark_in_fields(document):
            yield NotChecked(what, f"it has placeholders, such as `{mark}`")
        else:
            yield resource(placed(document, holder.body), cache(partial(_traced, holder, path, index)))


def _documents(text: str) -> list[Json]:
    """kubectl takes the items of a list for objects of their own."""
    documents = []
    for document in parse_embedded(text, "the text", "server").documents:
        documents += list_at(document, "items") or [document]
    return documents


def _is_object(document: object) -> bool:
    is_typed = isinstance(dig(document, "apiVersion"), str) and isinstance(dig(document, "kind"), str)
    return is_typed and bool(map_at(document, "spec"))


def _unreadable(holder: Resource, path: Path, what: str, error: InputError) -> Fault | NotChecked:
    if mark := any_mark_in(dig(holder.body, *path)):
        return NotChecked(what, f"it has placeholders, such as `{mark}`")
    if not f"{path[-1]}".endswith(MANIFEST_SUFFIXES):
        return NotChecked(what, "it is part of other text")
    problem = error.findings[0]
    message = f"line {problem.position.line} of `{path[-1]}`: {problem.message}"
    return Fault(message, problem.help, holder, path, problem.rule)


def _traced(holder: Resource, path: Path, index: int) -> Json:
    traced = holder.trace()
    return placed(_documents(dig(traced, *path))[index], traced)


def placed(document: Json, holder: Json) -> Json:
    """With what its submitter would supply: the holder's namespace, and a name."""
    written = document.get("metadata") or {}
    if not isinstance(written, dict):
        return document
    metadata = dict(written)
    namespace = dig(holder, "metadata", "namespace")
    if namespace and not metadata.get("namespace"):
        metadata["namespace"] = namespace
    if not (metadata.get("name") or metadata.get("generateName")):
        metadata["generateName"] = derive("job-", document["kind"])
    return {**document, "metadata": metadata}


def is_trial_template(holder: Resource, path: Path, experiments: list[Resource]) -> bool:
    """Such a text is checked as the trial of its Experiment."""
    wanted = {"configMapName": holder.name, "configMapNamespace": holder.namespace, "templatePath": path[-1]}
    sources = [map_at(found.spec, "trialTemplate", "configMap") for found in experiments]
    return wanted in sources
