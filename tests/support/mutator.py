"""Random edits of an object, steered by the server's own OpenAPI schema, so that they reach fields that it lacks."""

import copy
from pathlib import Path

import yaml

VALUES = yaml.load((Path(__file__).parents[1] / "differential" / "values.yaml").read_text(), yaml.CSafeLoader)

# These address the request, or belong to the server.
_FIXED = {("apiVersion",), ("kind",), ("status",)}
_OWN_METADATA = ("name", "labels", "annotations", "finalizers")
# Whether these are accepted depends on the cluster's network.
_CLUSTER_BOUND = ("clusterIPs", "nodePort", "healthCheckNodePort", "ipFamilies", "ipFamilyPolicy")
_ITEM = 0  # in a schema path, any item of a list


class Shape:
    """The schema of one kind, as the server publishes it."""

    def __init__(self, server, api_version, kind):
        root = f"apis/{api_version}" if "/" in api_version else f"api/{api_version}"
        self._types = server.openapi(root, kind)
        self.root = next(
            schema
            for schema in self._types.values()
            if kind in (served["kind"] for served in schema.get("x-kubernetes-group-version-kind", ()))
        )
        self.paths = list(self._paths(self.root, ()))
        # Pod templates hold most paths, and would crowd out the fields around them.
        self.shallow = [path for path in self.paths if "template" not in path[:-1] or path.count("spec") < 2]

    def child(self, schema, step):
        if isinstance(step, int):
            return self._resolved(schema.get("items"))
        values = schema.get("additionalProperties")
        return self._resolved(schema.get("properties", {}).get(step, values if isinstance(values, dict) else None))

    def at(self, path):
        schema = self.root
        for step in path:
            schema = self.child(schema, step)
        return schema

    def pruned(self, value, schema=None):
        """`value` without the fields that the schema lacks."""
        schema = self.root if schema is None else schema
        if isinstance(value, list):
            return [self.pruned(item, self.child(schema, _ITEM)) for item in value]
        if isinstance(value, dict) and "properties" in schema:
            known = (key for key in value if key in schema["properties"])
            return {key: self.pruned(value[key], self.child(schema, key)) for key in known}
        return value

    def _resolved(self, schema):
        schema = schema or {}
        if reference := schema.get("$ref") or schema.get("allOf", [{}])[0].get("$ref"):
            name = reference.rpartition("/")[2]
            return {**self._types[name], "title": name.rpartition(".")[2]}
        return schema

    def _paths(self, schema, path):
        for step in (_ITEM,) if "items" in schema else schema.get("properties", ()):
            below = (*path, step)
            if _may_change(below):
                yield below
                if step not in ("ephemeralContainers", "managedFields", "ownerReferences", "status"):
                    yield from self._paths(self.child(schema, step), below)


def _may_change(path):
    if path[0] == "metadata":
        return len(path) > 1 and path[1] in _OWN_METADATA
    return path[:1] not in _FIXED and path[-1] not in _CLUSTER_BOUND


def places(value, path=()):
    """The path of everything in a document that may be edited."""
    steps = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for step in steps:
        below = (*path, step)
        if _may_change(below):
            yield below
        if below == ("metadata",) or _may_change(below):
            yield from places(value[step], below)


def value_at(body, path):
    for step in path:
        body = body[step]
    return body


class Mutator:
    def __init__(self, shape, random, seed):
        self.shape, self.random, self.body = shape, random, copy.deepcopy(seed)
        self.near = ()

    def mutant(self, is_valid):
        """The seed after some edits that leave it valid, to reach deep, and then one or two edits of any kind.

        Each edit tends to fall near the one before, since rules relate neighbours.
        """
        for _ in range(self.random.choice((0, 2, 6, 12))):
            before, near = copy.deepcopy(self.body), self.near
            self._step()
            if not is_valid(self.body):
                self.body, self.near = before, near
        for _ in range(self.random.choice((1, 1, 1, 2))):
            self._step()
        return self.body

    def _step(self):
        path = self._target(self.near)
        if (holder := self._reach(path)) is not None:
            self._edit(*holder)
        self.near = path[: self.random.randrange(len(path))]
        name = self.body["metadata"].get("name")
        self.body["metadata"]["name"] = name if isinstance(name, str) and name else "unnamed"

    def _target(self, near):
        paths = self.random.choice((self.shape.paths, self.shape.paths, self.shape.shallow, None, None))
        paths = paths or list(places(self.body)) or self.shape.paths
        return self.random.choice([path for path in paths if path[: len(near)] == near] or paths)

    def _reach(self, path):
        """Make the way to `path` of valid parts. Gives the map or list at its end, the last step, and the path."""
        holder, taken = self.body, ()
        for depth, step in enumerate(path, 1):
            if not isinstance(holder, list if isinstance(step, int) else dict):
                return None  # an earlier edit broke it
            if isinstance(step, int):
                is_new = not holder or (self._is_union(path[: depth + 1]) and self.random.random() < 0.8)
                if is_new or self.random.random() < 0.1:
                    holder.append(self._valid((*taken, step), path[depth : depth + 1]))
                    step = len(holder) - 1
                else:
                    step = self.random.randrange(len(holder))
            elif depth < len(path) and holder.get(step) is None:
                holder[step] = self._valid((*taken, step), path[depth : depth + 1])
            taken = (*taken, step)
            if depth == len(path):
                return holder, step, taken
            holder = holder[step]
        return None

    def _is_union(self, path):
        return len(path) > 2 and path[-3] in ("volumes", "sources", "env", "envFrom")

    def _edit(self, holder, step, path):
        roll, present = self.random.random(), isinstance(step, int) or step in holder
        current = holder[step] if present else None
        if roll < 0.12 and present:
            del holder[step]
        elif roll < 0.20:
            holder[step] = copy.deepcopy(self.random.choice(VALUES["misfits"]))
        elif roll < 0.22 and isinstance(holder, dict):
            holder[self.random.choice((f"{step}s", step.title()))] = holder.pop(step, "x")
        elif roll < 0.45 and isinstance(current, list) and current:
            copies = self.random.choice((1, 1, 1, 4, 21, 33))
            current.extend(copy.deepcopy(self.random.choice(current)) for _ in range(copies))
        elif roll < 0.60 and isinstance(current, dict) and "additionalProperties" in self.shape.at(path):
            current.update([self._entry(path)])
        else:
            holder[step] = self._valid(path) if roll < 0.4 else self._any(path)

    def _known(self, path):
        *_, parent, name = ("", self.body["kind"], *(step for step in path if isinstance(step, str)))
        listed = VALUES["fields"].get(f"{parent}.{name}") or self.shape.at(path).get("enum")
        return listed or VALUES["fields"].get(name, [])

    def _valid(self, path, toward=()):
        """A value that is likely to be accepted. `toward` is the step that the caller will take into it."""
        schema = self.shape.at(path)
        kind = _kind_of(schema)
        if kind == "array":
            return [] if toward else [self._valid((*path, _ITEM))]
        if kind == "map":
            return dict([self._entry(path, likely=True)])
        if kind == "object":
            fields = [name for name in schema.get("properties", ()) if _may_change((*path, name))]
            wanted = [*schema.get("required", ()), *(name for name in fields if name in _USUALLY_NEEDED)]
            if fields and not toward:
                wanted.append(self.random.choice(fields))
            value = {name: self._valid((*path, name)) for name in wanted}
            if (
                "name" in value
                and isinstance(path[-1], int)
                and self._known((*path, "name")) is VALUES["fields"]["name"]
            ):
                is_reference = path[-2] in ("volumeMounts", "volumeDevices", "claims")
                value["name"] = "data" if is_reference else f"item-{self.random.randrange(100)}"
            return value
        fitting = [value for value in self._known(path) if isinstance(value, _CLASSES[kind])]
        if fitting:
            return self.random.choice(fitting) if "enum" in schema else fitting[0]
        if kind == "boolean":
            return self.random.random() < 0.6
        return {"byte": "YQ==", "date-time": "2027-01-01T00:00:00Z"}.get(
            schema.get("format"), "a" if kind == "string" else 1
        )

    def _any(self, path):
        """A value of the right type, valid or not."""
        kind, known = _kind_of(self.shape.at(path)), self._known(path)
        if kind == "array":
            return [self._any((*path, _ITEM)) for _ in range(self.random.choice((0, 1, 1, 2)))]
        if kind == "map":
            return dict(self._entry(path) for _ in range(self.random.choice((0, 1, 1, 2))))
        if kind == "object":
            return self._valid(path) if self.random.random() < 0.8 else {}
        fitting = [value for value in known if isinstance(value, _CLASSES[kind])]
        if fitting and self.random.random() < 0.7:
            return self.random.choice(fitting)
        if kind == "boolean":
            return self.random.random() < 0.5
        if kind == "quantity":
            return self.random.choice(VALUES["quantities"])
        is_text = kind == "string" or (kind == "int-or-string" and self.random.random() < 0.5)
        return self._text() if is_text else self.random.choice(VALUES["integers"])

    def _text(self):
        if self.random.random() < 0.2:
            return "a" * self.random.choice(VALUES["lengths"])
        return self.random.choice(VALUES["strings"])

    def _entry(self, path, likely=False):
        if _kind_of(self.shape.at((*path, "key"))) == "quantity":
            if likely:
                return ("storage" if "volumeMode" in self.shape.at(path[:-2]).get("properties", ()) else "cpu"), 1
            return self.random.choice(VALUES["resources"]), self.random.choice(VALUES["quantities"])
        listed = VALUES["entries"].get(path[-1], [["a", self._valid((*path, "key"))]])
        key, value = listed[0] if likely else self.random.choice(listed)
        roll = 1 if likely else self.random.random()
        return (self._text() if roll < 0.2 else key), (self._text() if 0.2 <= roll < 0.4 else value)


_USUALLY_NEEDED = ("name", "image", "secretName", "accessModes", "reference", "requests")
_CLASSES = {"string": str, "integer": int, "boolean": bool, "quantity": (str, int), "int-or-string": (str, int)}


def _kind_of(schema):
    if schema.get("title") == "Quantity" or (schema.get("x-kubernetes-int-or-string") and "pattern" in schema):
        return "quantity"
    if schema.get("title") == "IntOrString" or schema.get("x-kubernetes-int-or-string"):
        return "int-or-string"
    return "map" if "additionalProperties" in schema else schema.get("type", "string")
