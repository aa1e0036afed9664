"""Works out a cluster's files from the live cluster."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from trainops._documents.files import MANIFEST_SUFFIXES, Entry, Unreadable, WorkTree
from trainops._documents.manifests import flatten
from trainops._documents.parsed_files import Library
from trainops._documents.paths import Json, dig, list_at, map_at, without
from trainops._documents.patterns import is_pattern, matches
from trainops._documents.reader import parse
from trainops._documents.resources import Resource
from trainops._documents.writer import dump, dump_all, scalar
from trainops._findings import Finding, InputError, Position, UsageError
from trainops._k8s.kinds import JOBSET, RUNTIMES, TRAIN_JOB
from trainops._k8s.names import dns_subdomain_problem
from trainops._k8s.versions import Version, parse_patch, parse_version
from trainops._live.cluster.client import Forbidden, Server
from trainops._live.cluster.existing import EVERYWHERE, Listing, Place, crd_name, listings, place_of, read_crd
from trainops._live.cluster.pools import merged_pools
from trainops._live.cluster.releases import releases
from trainops._live.cluster.yaml_edit import edited
from trainops._output.committed import Change, obstacle, stored_bytes, stored_paths
from trainops._output.manifests import MARKER, same_content
from trainops._pipeline.workspace import Workspace, open_workspace
from trainops._predict.model.inventory import contribution
from trainops._schema.config_schema import spelling
from trainops._text import did_you_mean, listed

_HEADER = MARKER + b" from the live cluster. Do not edit: run `trainops cluster import`.\n"
# Tells a later import, which may be forbidden to look, that there was nothing else in these.
_NAMESPACES_LINE = "# Namespaces:"
_RELEASES = ("kubernetes", "trainer", "kueue")
_GATES = "trainerFeatureGates"
_UNKNOWN = Version(0, 0)  # in the file of a cluster that is new
_TRAINER_KINDS = {TRAIN_JOB, *RUNTIMES, JOBSET}


class Source(NamedTuple):
    """The file that describes a cluster, or that will."""

    name: str
    path: str
    document: int  # its index in the file
    text: str


class Imported(NamedTuple):
    changes: list[Change]
    contents: dict[str, bytes]
    document: Json
    entries: int
    warnings: list[str]


class _LastImport(NamedTuple):
    entries: list[Json]
    namespaces: list[str]  # with EVERYWHERE; none if nothing was imported


class _EditedTree(WorkTree):
    """The work tree as it would be with these files; None takes one out."""

    def __init__(self, root: str, contents: Mapping[str, bytes | None]) -> None:
        super().__init__(root)
        self._contents = contents

    def _list(self, folder: str) -> dict[str, Entry]:
        listing = super()._list(folder)
        for path, content in self._contents.items():
            if folder != "." and not path.startswith(f"{folder}/"):
                continue
            name, slash, _ = path.removeprefix(f"{folder}/").partition("/")
            if content is not None:
                listing.setdefault(name, "folder" if slash else "file")
            elif not slash:
                listing.pop(name, None)
        return listing

    def _content(self, path: str) -> bytes:
        return self._contents.get(path) or super()._content(path)


def find_source(root: str, context: str, chosen: str | None) -> Source:
    """Raises InputError if a cluster's file cannot be read, since it may be the one."""
    library = Library(WorkTree(root))
    name = chosen or context
    others = []
    for path, index, document in _cluster_documents(library):
        if document.get("name") == name:
            return Source(name, library.files.resolve(path), index, library.text(path))
        others.append(str(document.get("name")))
    problem = dns_subdomain_problem(name)
    if problem:
        hint = did_you_mean(name, others, f"there are: {listed(others, 10) or 'none'}")
        raise UsageError(f"`{name}` cannot name a cluster, which {problem}; choose with --cluster ({hint})")
    path = f"clusters/{name}.yaml"
    blocked = obstacle(library.files, path)
    if blocked:
        raise UsageError(f"{blocked} is in the way, and describes no cluster `{name}`; move it, or use --cluster")
    head = f"apiVersion: trainops/v1\nkind: Cluster\nname: {scalar(name)}\n"
    return Source(name, path, 0, f'{head}kubernetes: "0.0"\ntrainer: "0.0"\n')


def _cluster_documents(library: Library) -> Iterator[tuple[str, int, Json]]:
    for name in sorted(library.files.entries("clusters")):
        if name.startswith(".") or not name.lower().endswith(MANIFEST_SUFFIXES):
            continue
        path = f"clusters/{name}"
        try:
            documents = library.load(path).documents
        except Unreadable as error:
            raise InputError(Finding(error.rule, error.problem, error.help, Position(path))) from None
        for index, document in enumerate(documents):
            if dig(document, "kind") == "Cluster":
                yield path, index, document


def import_cluster(root: str, source: Source, server: Server) -> Imported:
    """Reads the cluster and the project, and writes nothing. Raises UsageError or InputError."""
    files = WorkTree(root)
    inventory = f"clusters/{source.name}/imported.yaml"
    ours = _imported_files(files, f"clusters/{source.name}")
    _require_ours_or_free(files, inventory, ours)
    warnings: list[str] = []
    document = _with_releases(source, server, warnings)
    document.setdefault("overlays", [])

    # What was imported before plays no part, so that a merge conflict in it is fixed by importing again.
    blank = {**dict.fromkeys(ours), inventory: _HEADER}
    openable = _with_least_edits(source, document).encode()
    workspace = open_workspace(root, _EditedTree(root, {**blank, source.path: openable}))
    generated, namespaces = _generated(workspace, source.name, warnings)

    last = _last_import(ours.get(inventory, b""), inventory)
    found: list[Json] = []
    for listing in listings(server, namespaces):
        found += listing.entries
        found += _in_place_of_forbidden(listing, last, warnings)
    entries = _not_from_project(found, generated, workspace, source.name)
    _add_pools(document, server, _flavor_labels(generated, entries), warnings)
    _add_existing(document, inventory)

    contents = {inventory: _inventory_file(entries, namespaces)}
    contents |= _crds(server, workspace, source.name, generated, ours, warnings)
    # The file that names the others is replaced last.
    contents[source.path] = edited(source.text, source.path, source.document, document).encode()
    open_workspace(root, _EditedTree(root, {**blank, **contents}))  # never leave a project that cannot be read
    return Imported(_changes(files, source, ours, contents), contents, document, len(entries), warnings)


def _imported_files(files: WorkTree, folder: str) -> dict[str, bytes]:
    stored = {path: stored_bytes(files, path) or b"" for path in stored_paths(files, folder)}
    return {path: content for path, content in stored.items() if content.startswith(_HEADER.rstrip())}


def _require_ours_or_free(files: WorkTree, path: str, ours: Mapping[str, bytes]) -> None:
    if path in ours:
        return
    blocked = obstacle(files, path)
    if blocked:
        raise UsageError(f"{blocked} is in the way, and `cluster import` did not write it; move it")


def _flavor_labels(generated: list[Resource], entries: list[Json]) -> set[str]:
    bodies = [resource.body for resource in generated] + entries
    return {key for body in bodies for key in map_at(body, "spec", "nodeLabels")}


def _add_existing(document: Json, inventory: str) -> None:
    existing = list_at(document, "existing")
    paths = [posixpath.normpath(entry) for entry in existing if isinstance(entry, str)]
    if inventory not in paths:
        document["existing"] = [*existing, inventory]


def _inventory_file(entries: list[Json], namespaces: set[str]) -> bytes:
    """A list of those that are only names, and then each whole object."""
    documents: list[object] = [entry for entry in entries if "metadata" in entry]
    names = [entry for entry in entries if "metadata" not in entry]
    if names:
        documents.insert(0, names)
    covered = " ".join([_NAMESPACES_LINE, *sorted(filter(str.isprintable, namespaces))])
    return _HEADER + f"{covered}\n{dump_all(documents)}".encode()


def _changes(files: WorkTree, source: Source, ours: Mapping[str, bytes], contents: Mapping[str, bytes]) -> list[Change]:
    changes = [Change(path, "remove") for path in ours if path not in contents]
    for path, content in contents.items():
        before = stored_bytes(files, path)
        if before is None:
            changes.append(Change(path, "add"))
        elif path == source.path:
            if content != source.text.encode():
                changes.append(Change(path, "update"))
        elif not same_content(before, content):
            changes.append(Change(path, "update"))
    return changes


def _with_releases(source: Source, server: Server, warnings: list[str]) -> Json:
    document: Json = parse(source.text, source.path, traced=True).documents[source.document]
    given = {key: spelling(document[key]) for key in _RELEASES if document.get(key) is not None}
    written = {key: text for key, text in given.items() if parse_version(text) not in (None, _UNKNOWN)}
    found, gates = releases(server, written, warnings)
    changed: Json = {key: text for key, text in found.items() if not _is_same_release(written.get(key, ""), text)}
    gone = [key for key in _RELEASES if key not in found]
    if gates is not None and gates != set(list_at(document, _GATES)):
        changed[_GATES] = sorted(gates)
    return without(document, *gone) | changed


def _is_same_release(written: str, found: str) -> bool:
    return parse_version(written) == parse_version(found) and parse_patch(found) in (None, parse_patch(written))


def _with_least_edits(source: Source, document: Json) -> str:
    """A fault in the file must be reported at the line that it has on disk, so keys are added only if they must be."""
    before = parse(source.text, source.path).documents[source.document]
    lacking = {key: document[key] for key in ("kubernetes", "trainer", "overlays") if before.get(key) is None}
    return edited(source.text, source.path, source.document, before | lacking)


def _generated(workspace: Workspace, name: str, warnings: list[str]) -> tuple[list[Resource], set[str]]:
    """What the project puts on the cluster, now or as last generated; and the namespaces that it works in."""
    own = [destination for destination in workspace.overlays if destination.cluster == name]
    if not own:
        warnings.append("the cluster has no overlays yet: list them in its file, and import again")
    generated: list[Resource] = []
    namespaces: set[str] = set()
    for destination in own or workspace.overlays:
        composition = workspace.composed(destination).composition
        if composition.failed and own:
            warnings.append(f"overlay `{destination.overlay}` has errors, so its objects are taken as last generated")
        resources = [*composition.resources, *workspace.stored.objects(destination).values()]
        if own:
            generated += resources
        namespaces.update(map(_namespace_of, resources))
        allowed = workspace.overlays[destination].namespaces or ()
        namespaces.update(namespace for namespace in allowed if not is_pattern(namespace))
    return generated, namespaces - {""}


def _namespace_of(resource: Resource) -> str:
    if resource.kind == "Namespace":
        return resource.name
    return resource.namespace


def _last_import(content: bytes, path: str) -> _LastImport:
    try:
        text = content.decode()
        entries = [entry for entry in flatten(parse(text, path, "server").documents) if place_of(entry)]
        return _LastImport(entries, [EVERYWHERE, *text.splitlines()[1].removeprefix(_NAMESPACES_LINE).split()])
    except (InputError, ValueError, LookupError, AttributeError):
        return _LastImport([], [])


def _in_place_of_forbidden(listing: Listing, last: _LastImport, warnings: list[str]) -> Iterator[Json]:
    """What the last import saw; or else any name, so that what cannot be seen is not reported as missing."""
    kind = listing.wanted.kind
    of_kind = [entry for entry in last.entries if entry["kind"] == kind]
    kept: list[str] = []
    unknown: list[str] = []
    for namespace in listing.forbidden:
        seen = [entry for entry in of_kind if matches(place_of(entry).namespace, namespace)]
        any_name = {"kind": kind, "namespace": namespace, "name": "*"}
        if namespace == EVERYWHERE:
            del any_name["namespace"]
        if namespace in last.namespaces and any_name not in seen:
            kept.append(namespace)
            yield from seen
        else:
            unknown.append(namespace)
            yield any_name
    if kept:
        warnings.append(f"{_forbidden(kind, kept)}: what was last imported is kept, and may be stale")
    if unknown:
        warnings.append(f"{_forbidden(kind, unknown)}: {listing.wanted.needed_for} will go unchecked")


def _forbidden(kind: str, namespaces: list[str]) -> str:
    if namespaces == [EVERYWHERE]:
        return f"listing {kind} objects is forbidden"
    return f"listing {kind} objects in {listed(namespaces)} is forbidden"


def _not_from_project(found: list[Json], generated: list[Resource], workspace: Workspace, name: str) -> list[Json]:
    """Less what the project generates, what controllers make of that, and what a person has written out."""
    known = [*generated, *workspace.clusters[name].existing_objects]
    taken = {Place(resource.kind, resource.namespace, resource.name) for resource in known}
    taken.update(Place(*provided) for provided in contribution(generated, workspace.project.providers).provided)
    return sorted((entry for entry in found if place_of(entry) not in taken), key=place_of)


def _add_pools(document: Json, server: Server, selected: set[str], warnings: list[str]) -> None:
    written = list_at(document, "nodePools")
    try:
        pools = merged_pools(server.items("/api/v1/nodes"), written, selected)
    except Forbidden:
        result = "`nodePools` stays as written, and may be stale" if written else "fit to nodes will go unchecked"
        warnings.append(f"listing Node objects is forbidden: {result}")
        return
    empty = [f"`{pool['name']}`" for pool, before in zip(pools, written, strict=False) if pool is before]
    if empty:
        warnings.append(f"no node belongs to {listed(empty)}: kept as scaled to zero; remove a pool that is gone")
    if pools:
        document["nodePools"] = pools


def _crds(
    server: Server,
    workspace: Workspace,
    cluster: str,
    generated: list[Resource],
    ours: dict[str, bytes],
    warnings: list[str],
) -> dict[str, bytes]:
    folder = f"clusters/{cluster}/crds"
    files = WorkTree(workspace.root)
    contents = {}
    forbidden = []
    for name in _wanted_crds(server, workspace, cluster, generated, folder):
        path = f"{folder}/{name}.yaml"
        _require_ours_or_free(files, path, ours)
        try:
            body = read_crd(server, name)
        except Forbidden:
            forbidden.append(name)
            if path in ours:
                contents[path] = ours[path].replace(b"\r\n", b"\n")
            continue
        if body:
            contents[path] = _HEADER + dump(body).encode()
    if forbidden:
        result = "their fields are checked against the last import or the built-in schemas, and else go unchecked"
        warnings.append(f"reading the CRDs {listed(forbidden)} is forbidden: {result}")
    return contents


def _wanted_crds(
    server: Server, workspace: Workspace, cluster: str, generated: list[Resource], folder: str
) -> list[str]:
    # A CRD that an overlay deploys, or that a person put in the cluster's folder, is theirs to keep up.
    placed = [crd for crd in workspace.clusters[cluster].crds if _lies_in(crd, folder)]
    theirs = {resource.name for resource in (*generated, *placed) if resource.kind == "CustomResourceDefinition"}
    custom = {resource.group_kind for resource in generated if not _is_built_in(workspace, cluster, resource)}
    names = {crd_name(server, group, kind) for group, kind in _TRAINER_KINDS | custom}
    return sorted(name for name in names if name and name not in theirs)


def _lies_in(resource: Resource, folder: str) -> bool:
    position = resource.position()
    return position is not None and position.file.startswith(f"{folder}/")


def _is_built_in(workspace: Workspace, cluster: str, resource: Resource) -> bool:
    kind = workspace.schemas[cluster].kind(f"{resource.body.get('apiVersion')}", resource.kind)
    return kind is not None and not kind.custom
