"""Strategic merge."""

from __future__ import annotations

from typing import Any

from trainops._compose.build import Build
from trainops._compose.log import refuse
from trainops._compose.merge_keys import Layout, layout_of
from trainops._compose.objects import text_of
from trainops._documents.origins import assign, key_in
from trainops._documents.paths import Json, without
from trainops._schema.nodes import Node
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
        build.spend("work", len(patch) * (3 + len(base or ()) // 16))  # a replay copies the map for each key
        return _merge_maps(build, base or {}, patch, layout)
    if isinstance(patch, list):
        build.spend("work", 3 * (len(patch) + len(base or ())))
        return _merge_lists(build, base or [], patch, layout, key)
    # In a kind of ours, a number stays one wherever the schema takes it.
    is_retyped = isinstance(base, str) and not isinstance(patch, str)
    if is_retyped and (not layout.native or (layout.node and layout.node.type == "string")):
        from trainops._compose.scalar_quoting import requoted

        return requoted(build, base, patch, key)
    return patch


def _shape(value: Any) -> str:
    return "a map" if isinstance(value, dict) else "a list" if isinstance(value, list) else "a single value"


def _strategy(patch: Json) -> str:
    strategy = patch.get(_DIRECTIVE, "merge")
    if strategy not in _STRATEGIES:
        help = did_you_mean(text_of(strategy), _STRATEGIES, "use merge, replace or delete")
        refuse("invalid-patch", f"`$patch` cannot be `{text_of(strategy)}`", help, key_in(patch, _DIRECTIVE))
    return f"{strategy}"


def _merge_maps(build: Build, base: Json, patch: Json, layout: Layout) -> Any:
    strategy = _strategy(patch)
    if strategy == "delete":
        return GONE
    node, native = layout
    if node is None or not (node.fields or node.values):
        # An object inside another, such as a Katib trial, has the schema of its own kind.
        typed = base if "kind" in base and "apiVersion" in base else patch
        if "kind" in typed and "apiVersion" in typed:
            node, inner_native = layout_of(build, typed)
            native |= inner_native
    fresh = dict(base) if strategy == "merge" else {key: item for key, item in base.items() if key in patch}
    for key, item in patch.items():
        if key[:1] == "$":
            if key == _DIRECTIVE:
                continue
            if key.startswith(_UNSUPPORTED):
                _leftover(build, key, "only kubectl knows it; use `$patch: replace` or a JSON patch")
        old = base.get(key) if strategy == "merge" else None
        new = merge(build, old, item, Layout(node.child(key) if node else None, native), key)
        if new is GONE:
            fresh.pop(key, None)
        elif isinstance(old, dict) and _DIRECTIVE not in item:
            fresh[key] = new  # the map is still the base's
        else:
            assign(fresh, key, new)
    return fresh


def _merge_lists(build: Build, base: list[Any], patch: list[Any], layout: Layout, key: Any) -> Any:
    node, native = layout
    keys = _keys(node, native)
    if keys is None and not native:
        _check_replacement(build, base, patch, key, kind_is_known=node is not None)
        return patch
    lone = next((item for item in patch if isinstance(item, dict) and list(item) == [_DIRECTIVE]), None)
    strategy = _strategy(lone) if lone else "merge"
    patch = [item for item in patch if item is not lone or lone is None]
    if strategy == "delete":
        return GONE
    if keys is None or node is None:
        _find_leftovers(build, patch, "this list has no keys to merge by, so write the whole list that you want")
        return patch
    base = base if strategy == "merge" else []
    if not keys:
        ordered = [*base, *patch] if native else [*patch, *base]
        return list({repr(item): item for item in ordered}.values())
    for item in patch:
        if not isinstance(item, dict) or all(item.get(name) is None for name in keys):
            message = f"items of `{key}` are matched by `{keys[0]}`, and this one has none"
            refuse("invalid-patch", message, f"add `{keys[0]}` to it", item or key)
    items = Layout(node.items, native)
    return (_base_first if native else _patch_first)(build, base, patch, items, keys)


def _keys(node: Node | None, native: bool) -> tuple[str, ...] | None:
    """None for a list that is replaced; none for a set of scalars."""
    if node is None or not (node.patch_merges or (native and (node.list_keys or node.patch_key or node.unique))):
        return None
    return node.list_keys or ((node.patch_key,) if node.patch_key else ())


def _identity(item: Any, keys: tuple[str, ...], defaults: Json) -> tuple[str, ...]:
    given = item if isinstance(item, dict) else {}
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
    for index, item in enumerate(base):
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
    before, after = (
        {text_of(item["name"]): item for item in items if isinstance(item, dict) and "name" in item}
        for items in (base, patch)
    )
    # An item that names one of the base's and says less than it does was surely meant to be merged.
    partial = next((name for name, item in after.items() if not before.get(name, {}).keys() <= item.keys()), None)
    if partial is not None and not kind_is_known and not any(_DIRECTIVE in item for item in after.values()):
        lost = next(name for name in before[partial] if name not in after[partial])
        message = f"the patch replaces all of `{key}`, so its item `{partial}` loses `{lost}`"
        help = "restate the whole list, use a JSON patch, or put the CRD of a custom kind in crds/"
        build.warn("replaced-list", message, help, key)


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
