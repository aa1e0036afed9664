"""Strategic merge."""

from __future__ import annotations

from typing import Any

from trainops._compose import costs
from trainops._compose.build import Build
from trainops._compose.log import refuse
from trainops._compose.merge_keys import Layout, child_of, layout_of, merge_keys_of
from trainops._compose.objects import text_of
from trainops._compose.scalar_quoting import requoted
from trainops._documents.origins import assign, key_in
from trainops._documents.paths import Json, map_at, without
from trainops._text import did_you_mean

GONE: Any = object()
_DIRECTIVE = "$patch"
_STRATEGIES = ("merge", "replace", "delete")
_UNSUPPORTED = ("$retainKeys", "$setElementOrder/", "$deleteFromPrimitiveList/")


def merge(build: Build, base: Any, patch: Any, layout: Layout, key: Any = None) -> Any:
    """`base` with `patch` applied, or GONE. `key` is the patch's name for the two. Raises InputError."""
    if patch is None:
        return GONE
    if base is not None and _shape(base) != _shape(patch):
        message = f"the patch has {_shape(patch)} for `{key}`, and the object has {_shape(base)}"
        refuse("invalid-patch", message, f"write {_shape(base)} here", key)
    if isinstance(patch, dict):
        return _merge_maps(build, base or {}, patch, layout)
    if isinstance(patch, list):
        return _merge_lists(build, base or [], patch, layout, key)
    if isinstance(base, str) and not isinstance(patch, str) and _keeps_quotes(layout):
        return requoted(build, base, patch, key)
    return patch


def _keeps_quotes(layout: Layout) -> bool:
    """In a kind of ours, a number stays one wherever the schema takes it."""
    return not layout.native or (layout.node is not None and layout.node.type == "string")


def _shape(value: Any) -> str:
    if isinstance(value, dict):
        return "a map"
    if isinstance(value, list):
        return "a list"
    return "a single value"


def _strategy(patch: Json) -> str:
    strategy = patch.get(_DIRECTIVE, "merge")
    if strategy not in _STRATEGIES:
        help = did_you_mean(text_of(strategy), _STRATEGIES, "use merge, replace or delete")
        refuse("invalid-patch", f"`$patch` cannot be `{text_of(strategy)}`", help, key_in(patch, _DIRECTIVE))
    return f"{strategy}"


def _merge_maps(build: Build, base: Json, patch: Json, layout: Layout) -> Any:
    # A replay copies the map for each key.
    build.work(len(patch) * (costs.MERGE_VALUE + len(base) // costs.VALUES_COPIED))
    strategy = _strategy(patch)
    if strategy == "delete":
        return GONE
    node, native = _with_embedded_kind(build, base, patch, layout)
    if strategy == "replace":
        fresh = {key: item for key, item in base.items() if key in patch}
        base = {}
    else:
        fresh = dict(base)
    for key, item in patch.items():
        if key == _DIRECTIVE:
            continue
        if key.startswith(_UNSUPPORTED):
            _leftover(build, key, "only kubectl knows it; use `$patch: replace` or a JSON patch")
        old = base.get(key)
        new = merge(build, old, item, Layout(child_of(node, key), native), key)
        if new is GONE:
            fresh.pop(key, None)
        elif isinstance(old, dict) and _DIRECTIVE not in item:
            fresh[key] = new  # the map is still the base's
        else:
            assign(fresh, key, new)
    return fresh


def _with_embedded_kind(build: Build, base: Json, patch: Json, layout: Layout) -> Layout:
    """An object inside another, such as a Katib trial, has the schema of its own kind."""
    if layout.node and (layout.node.fields or layout.node.values):
        return layout
    for side in (base, patch):
        if "kind" in side and "apiVersion" in side:
            inner = layout_of(build, side)
            return Layout(inner.node, inner.native or layout.native)
    return layout


def _merge_lists(build: Build, base: list[Any], patch: list[Any], layout: Layout, key: Any) -> Any:
    build.work(costs.MERGE_VALUE * (len(patch) + len(base)))
    node, native = layout
    if not (native or _merges(layout)):
        _check_replacement(build, base, patch, key, kind_is_known=node is not None)
        return patch
    strategy, patch = _list_strategy(patch)
    if strategy == "delete":
        return GONE
    if node is None or not _merges(layout):
        _find_leftovers(build, patch, "this list has no keys to merge by, so write the whole list that you want")
        return patch
    if strategy == "replace":
        base = []
    keys = merge_keys_of(node)
    if not keys:
        return _merge_sets(base, patch, native)
    for item in patch:
        if not isinstance(item, dict) or all(item.get(name) is None for name in keys):
            message = f"items of `{key}` are matched by `{keys[0]}`, and this one has none"
            refuse("invalid-patch", message, f"add `{keys[0]}` to it", item or key)
    if native:
        return _base_first(build, base, patch, Layout(node.items, native), keys)
    return _patch_first(build, base, patch, Layout(node.items, native), keys)


def _list_strategy(patch: list[Any]) -> tuple[str, list[Any]]:
    """What an item that holds only `$patch` asks for the whole list, and the other items."""
    for directive in patch:
        if isinstance(directive, dict) and list(directive) == [_DIRECTIVE]:
            return _strategy(directive), [item for item in patch if item is not directive]
    return "merge", patch


def _merge_sets(base: list[Any], patch: list[Any], native: bool) -> list[Any]:
    items = [*patch, *base]
    if native:
        items = [*base, *patch]
    return list({repr(item): item for item in items}.values())


def _merges(layout: Layout) -> bool:
    """Whether a list is merged, and not replaced."""
    node = layout.node
    if node is None:
        return False
    return node.patch_merges or (layout.native and bool(node.list_keys or node.patch_key or node.unique))


def _identity(item: Any, keys: tuple[str, ...], defaults: Json) -> tuple[str, ...]:
    given = map_at(item)
    return tuple(text_of(given.get(key, defaults.get(key))) for key in keys)


def _merge_item(build: Build, base: Any, patch: Json, layout: Layout, keys: tuple[str, ...]) -> Any:
    """The keys only say which item is meant, so they keep the base's origin."""
    if isinstance(base, dict) and _DIRECTIVE not in patch:
        patch = without(patch, *(key for key in keys if key in base))
    return merge(build, base, patch, layout)


def _base_first(build: Build, base: list[Any], patch: list[Json], layout: Layout, keys: tuple[str, ...]) -> list[Any]:
    defaults = layout.node.defaults if layout.node else {}
    merged = list(base)
    positions: dict[tuple[str, ...], list[int]] = {}
    first_key = keys[0]
    patched = {_identity(item, keys, defaults)[0] for item in patch}
    for index, item in enumerate(base):
        name = item.get(first_key) if type(item) is dict else None
        if not isinstance(name, str) or name in patched:  # most items of a long list are not
            positions.setdefault(_identity(item, keys, defaults), []).append(index)
    for item in patch:
        identity = _identity(item, keys, defaults)
        if identity not in positions:
            positions[identity] = [len(merged)]
            merged.append(GONE)
        for index in positions[identity]:
            merged[index] = _merge_item(build, None if merged[index] is GONE else merged[index], item, layout, keys)
    return [item for item in merged if item is not GONE]


def _patch_first(build: Build, base: list[Any], patch: list[Json], layout: Layout, keys: tuple[str, ...]) -> list[Any]:
    """kustomize's order: the patch's items lead. Where two keys are in use, only its new items do."""
    keys = tuple(key for key in keys if any(isinstance(item, dict) and key in item for item in (*base, *patch)))
    present = {_identity(item, keys, {}): item for item in base}
    changed: dict[tuple[str, ...], Any] = {}
    build.spend("work", (len(keys) > 1) * len(patch) * len(base) // 8)
    for item in patch:
        identity = _identity(item, keys, {})
        if len(keys) > 1 and identity not in present and _is_half_matched(identity, present):
            message = f"this item is ignored, as in kustomize: only one of it and its base states `{keys[1]}`"
            build.warn("misapplied-setting", message, f"state `{keys[1]}` in both, or in neither", item)
        elif identity in present and item.get(_DIRECTIVE) == "replace":
            warn_of_replace(build, item, "delete the fields that should go with `null`, or use a JSON patch")
            changed[identity] = present[identity]
        elif identity not in changed:
            changed[identity] = _merge_item(build, present.get(identity), item, layout, keys)
    leading = {identity: item for identity, item in changed.items() if len(keys) == 1 or identity not in present}
    rest = (changed.get(own, item) for item in base if (own := _identity(item, keys, {})) not in leading)
    return [item for item in (*leading.values(), *rest) if item is not GONE]


def warn_of_replace(build: Build, patch: Json, help: str) -> None:
    message = "`$patch: replace` on an object or a list item makes kustomize ignore it, and so does trainops"
    build.warn("misapplied-setting", message, help, key_in(patch, _DIRECTIVE))


def _is_half_matched(identity: tuple[str, ...], present: dict[tuple[str, ...], Any]) -> bool:
    return any(other[0] == identity[0] and "" in (other[1], identity[1]) for other in present)


def _check_replacement(build: Build, base: list[Any], patch: list[Any], key: Any, kind_is_known: bool) -> None:
    _find_leftovers(build, patch, "this list is replaced, not merged; write all of it, or use a JSON patch")
    before, after = _by_name(base), _by_name(patch)
    if kind_is_known or any(_DIRECTIVE in item for item in after.values()):
        return
    # An item that names one of the base's and says less than it does was surely meant to be merged.
    for name, item in after.items():
        if lost := [field for field in before.get(name, ()) if field not in item]:
            message = f"the patch replaces all of `{key}`, so its item `{name}` loses `{lost[0]}`"
            help = "restate the whole list, use a JSON patch, or put the CRD of a custom kind in crds/"
            build.warn("replaced-list", message, help, key)
            return


def _by_name(items: list[Any]) -> dict[str, Json]:
    return {text_of(item["name"]): item for item in items if isinstance(item, dict) and "name" in item}


def _find_leftovers(build: Build, value: Any, help: str) -> None:
    if isinstance(value, dict):
        for key in value:
            if key == _DIRECTIVE or key.startswith(_UNSUPPORTED):
                _leftover(build, key, help)
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            _find_leftovers(build, item, help)


def _leftover(build: Build, key: str, help: str) -> None:
    build.tolerate("leftover-directive", f"`{key}` does nothing here, and is copied into the object", help, key)
