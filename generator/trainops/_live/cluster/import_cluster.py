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
from trainops._k8s.names import dns_subdomain_problem
from trainops._k8s.versions import parse_version
from trainops._live.cluster.client import Forbidden, Server
from trainops._live.cluster.existing import EVERYWHERE, Listing, crd_name, listings, place_of, read_crd
from trainops._live.cluster.pools import merged_pools
from trainops._live.cluster.releases import TRAINER, releases
from trainops._live.cluster.yaml_edit import edited
from trainops._output.committed import Change, obstacle, stored_bytes, stored_paths
from trainops._output.manifests import MARKER, same_content
from trainops._pipeline.workspace import Workspace, open_workspace
from trainops._predict.model.inventory import contribution
from trainops._schema.config_schema import spelling
from trainops._text import did_you_mean, listed

_HEADER = MARKER + b" from the live cluster. Do not edit: run `trainops cluster import`.\n"
_READ = "# Namespaces:"  # tells a later import, which may be forbidden to look, that there was nothing else in these
_RELEASES = ("kubernetes", "trainer", "kueue")
_WITH_TRAINER = {
    *((TRAINER, kind) for kind in ("TrainJob", "TrainingRuntime", "ClusterTrainingRuntime")),
    ("jobset.x-k8s.io", "JobSet"),
}


class Source(NamedTuple):
    """The file that describes a cluster, or that will."""

    name: str
    path: str
    place: int  # of its document
    text: str


class Imported(NamedTuple):
    changes: list[Change]
    contents: dict[str, bytes]
    document: Json
    entries: int
    warnings: list[str]


class _Earlier(NamedTuple):
    entries: list[Json]
    namespaces: list[str]  # with EVERYWHERE; none if nothing was imported


class _Draft(WorkTree):
    """The work tree as it would be with these files; None takes one out."""

    def __init__(self, root: str, contents: Mapping[str, bytes | None]) -> None:
        super().__init__(root)
        self._contents = contents

    def _list(self, folder: str) -> dict[str, Entry]:
        listing = super()._list(folder)
        for path, content in self._contents.items():
            if path.startswith(prefix := "" if folder == "." else f"{folder}/"):
                name, deeper, _ = path.removeprefix(prefix).partition("/")
                if content is not None:
                    listing.setdefault(name, "folder" if deeper else "file")
                elif not deeper:
                    listing.pop(name, None)
        return listing

    def _content(self, path: str) -> bytes:
        return self._contents.get(path) or super()._content(path)


def find_source(root: str, context: str, chosen: str | None) -> Source:
    """Raises InputError if a cluster's file cannot be read, since it may be the one."""
    library, name = Library(WorkTree(root)), chosen or context
    others = []
    for path in (f"clusters/{each}" for each in sorted(library.files.entries("clusters")) if each[0] != "."):
        try:
            documents = library.load(path).documents if path.lower().endswith(MANIFEST_SUFFIXES) else []
        except Unreadable as error:
            raise InputError(Finding(error.rule, error.problem, error.help, Position(path))) from None
        for place, document in enumerate(documents):
            if dig(document, "kind") == "Cluster":
                if document.get("name") == name:
                    return Source(name, library.files.resolve(path), place, library.text(path))
                others.append(f"{document.get('name')}")
    if problem := dns_subdomain_problem(name):
        hint = did_you_mean(name, others, f"there are: {listed(others, 10) or 'none'}")
        raise UsageError(f"`{name}` cannot name a cluster, which {problem}; choose with --cluster ({hint})")
    path = f"clusters/{name}.yaml"
    if blocked := obstacle(library.files, path):
        raise UsageError(f"{blocked} is in the way, and describes no cluster `{name}`; move it, or use --cluster")
    head = f"apiVersion: trainops/v1\nkind: Cluster\nname: {scalar(name)}\n"
    return Source(name, path, 0, f'{head}kubernetes: "0.0"\ntrainer: "0.0"\n')


def import_cluster(root: str, source: Source, server: Server) -> Imported:
    """Reads the cluster and the project, and writes nothing. Raises UsageError or InputError."""
    files, folder = WorkTree(root), f"clusters/{source.name}"
    inventory = f"{folder}/imported.yaml"
    stored = {path: stored_bytes(files, path) or b"" for path in stored_paths(files, folder)}
    ours = {path: content for path, content in stored.items() if content.startswith(_HEADER[:-1])}
    if inventory not in ours and (blocked := obstacle(files, inventory)):
        raise UsageError(f"{blocked} is in the way, and `cluster import` did not write it; move it")
    warnings: list[str] = []
    document = _with_releases(source, server, warnings)
    document.setdefault("overlays", [])

    def text_of(document: Json) -> bytes:
        return edited(source.text, source.path, source.place, document).encode()

    # What was imported before plays no part, so that a merge conflict in it is mended by importing again.
    draft = {**dict.fromkeys(ours), inventory: _HEADER}
    open_draft = {**draft, source.path: _with_least_edits(source, document).encode()}
    workspace = open_workspace(root, _Draft(root, open_draft))
    made, namespaces = _generated(workspace, source.name, warnings)
    earlier = _earlier(ours.get(inventory, b""), inventory)
    found = [
        entry
        for listing in listings(server, namespaces)
        for entry in (*listing.entries, *_in_place_of_forbidden(listing, earlier, warnings))
    ]
    entries = _not_from_project(found, made, workspace, source.name)
    flavors = [*(each.body for each in made), *entries]
    _add_pools(document, server, {key for each in flavors for key in map_at(each, "spec", "nodeLabels")}, warnings)
    if inventory not in (posixpath.normpath(each) for each in list_at(document, "existing") if isinstance(each, str)):
        document["existing"] = [*list_at(document, "existing"), inventory]
    names, objects = ([each for each in entries if ("metadata" in each) == whole] for whole in (False, True))
    covered = " ".join([_READ, *sorted(filter(str.isprintable, namespaces))])
    contents = {inventory: _HEADER + f"{covered}\n{dump_all([*filter(None, [names]), *objects])}".encode()}
    contents |= _crds(server, workspace, source.name, made, ours, warnings)
    # The file that names the others is replaced last.
    contents[source.path] = text_of(document)
    open_workspace(root, _Draft(root, {**draft, **contents}))  # never leave a project that cannot be read
    changes = [Change(path, "remove") for path in ours if path not in contents]
    for path, content in contents.items():
        before = stored_bytes(files, path)
        unchanged = content == source.text.encode() if path == source.path else same_content(before, content)
        if before is None or not unchanged:
            changes.append(Change(path, "add" if before is None else "update"))
    return Imported(changes, contents, document, len(entries), warnings)


def _with_releases(source: Source, server: Server, warnings: list[str]) -> Json:
    document: Json = parse(source.text, source.path, traced=True).documents[source.place]
    given = {key: parse_version(spelling(document[key])) for key in _RELEASES if document.get(key) is not None}
    written = {key: version for key, version in given.items() if version and version.major + version.minor}
    found = releases(server, written, warnings)
    changed = {key: f"{version}" for key, version in found.items() if written.get(key) != version}
    return without(document, *(key for key in _RELEASES if key not in found)) | changed


def _with_least_edits(source: Source, document: Json) -> str:
    """A fault in the file must be reported at the line that it has on disk, so keys are added only if they must be."""
    before = parse(source.text, source.path).documents[source.place]
    lacking = {key: document[key] for key in ("kubernetes", "trainer", "overlays") if before.get(key) is None}
    return edited(source.text, source.path, source.place, before | lacking)


def _generated(workspace: Workspace, name: str, warnings: list[str]) -> tuple[list[Resource], set[str]]:
    """What the project puts on the cluster, now or as last generated; and the namespaces that it works in."""
    own = [destination for destination in workspace.overlays if destination.cluster == name]
    if not own:
        warnings.append("the cluster has no overlays yet: list them in its file, and import again")
    made: list[Resource] = []
    namespaces: set[str] = set()
    for destination in own or workspace.overlays:
        composition = workspace.composed(destination).composition
        if composition.failed and own:
            warnings.append(f"overlay `{destination.overlay}` has errors, so its objects are taken as last generated")
        objects = [*composition.resources, *workspace.stored.objects(destination).values()]
        made += objects if own else ()
        namespaces |= {each.name if each.kind == "Namespace" else each.namespace for each in objects}
        namespaces |= {each for each in workspace.overlays[destination].namespaces or () if not is_pattern(each)}
    return made, namespaces - {""}


def _earlier(content: bytes, path: str) -> _Earlier:
    try:
        text = content.decode()
        entries = [entry for entry in flatten(parse(text, path, "server").documents) if place_of(entry)]
        return _Earlier(entries, [EVERYWHERE, *text.splitlines()[1].removeprefix(_READ).split()])
    except (InputError, ValueError, LookupError, AttributeError):
        return _Earlier([], [])


def _in_place_of_forbidden(listing: Listing, earlier: _Earlier, warnings: list[str]) -> Iterator[Json]:
    """What an earlier import saw; or else any name, so that what cannot be seen is not reported as missing."""
    kind = listing.wanted.kind
    kept: list[str] = []
    blind: list[str] = []
    for namespace in listing.forbidden:
        seen = [each for each in earlier.entries if each["kind"] == kind and matches(place_of(each)[1], namespace)]
        anything = {"kind": kind, **({"namespace": namespace} if namespace != EVERYWHERE else {}), "name": "*"}
        known = namespace in earlier.namespaces and anything not in seen
        (kept if known else blind).append(namespace)
        yield from seen if known else [anything]
    for namespaces, result in (
        (kept, "what was last imported is kept, and may be stale"),
        (blind, f"{listing.wanted.needed_for} will go unchecked"),
    ):
        if namespaces:
            where = "" if namespaces == [EVERYWHERE] else f" in {listed(namespaces)}"
            warnings.append(f"listing {kind} objects{where} is forbidden: {result}")


def _not_from_project(found: list[Json], made: list[Resource], workspace: Workspace, name: str) -> list[Json]:
    """Less what the project generates, what controllers make of that, and what a person has written out."""
    taken = {each.identity[1:] for each in (*made, *workspace.clusters[name].existing_objects)}
    taken |= set(contribution(made, workspace.project.providers).provided)
    return sorted((entry for entry in found if place_of(entry) not in taken), key=place_of)


def _add_pools(document: Json, server: Server, selected: set[str], warnings: list[str]) -> None:
    written = list_at(document, "nodePools")
    try:
        pools = merged_pools(server.items("/api/v1/nodes"), written, selected)
    except Forbidden:
        result = "`nodePools` stays as written, and may be stale" if written else "fit to nodes will go unchecked"
        warnings.append(f"listing Node objects is forbidden: {result}")
        return
    if empty := [f"`{pool['name']}`" for pool, mine in zip(pools, written, strict=False) if pool is mine]:
        warnings.append(f"no node belongs to {listed(empty)}: kept as scaled to zero; remove a pool that is gone")
    if pools:
        document["nodePools"] = pools


def _crds(
    server: Server, workspace: Workspace, name: str, made: list[Resource], ours: dict[str, bytes], warnings: list[str]
) -> dict[str, bytes]:
    folder = f"clusters/{name}/crds"
    # A CRD that an overlay deploys, or that a person put in the cluster's folder, is theirs to keep up.
    placed = [each for each in workspace.clusters[name].crds if _lies_in(each, folder)]
    theirs = {each.name for each in (*made, *placed) if each.kind == "CustomResourceDefinition"}
    kinds = _WITH_TRAINER | {(each.group, each.kind) for each in made if not _is_built_in(workspace, name, each)}
    contents, forbidden, disk = {}, [], WorkTree(workspace.root)
    for crd in sorted({crd_name(server, *kind) or "" for kind in kinds} - theirs - {""}):
        path = f"{folder}/{crd}.yaml"
        if path not in ours and (blocked := obstacle(disk, path)):
            raise UsageError(f"{blocked} is in the way, and `cluster import` did not write it; move it")
        try:
            if body := read_crd(server, crd):
                contents[path] = _HEADER + dump(body).encode()
        except Forbidden:
            forbidden.append(crd)
            contents |= {path: ours[path].replace(b"\r\n", b"\n")} if path in ours else {}
    if forbidden:
        result = "their fields are checked against the last import or the built-in schemas, and else go unchecked"
        warnings.append(f"reading the CRDs {listed(forbidden)} is forbidden: {result}")
    return contents


def _lies_in(resource: Resource, folder: str) -> bool:
    position = resource.position()
    return position is not None and position.file.startswith(f"{folder}/")


def _is_built_in(workspace: Workspace, cluster: str, resource: Resource) -> bool:
    kind = workspace.schemas[cluster].kind(f"{resource.body.get('apiVersion')}", resource.kind)
    return kind is not None and not kind.custom
