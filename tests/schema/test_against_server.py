"""Spoils valid objects at random, and compares our verdict with a real API server's.

TRAINOPS_SCHEMA_CASES sets the number of cases for each object, for a longer run.
"""

import copy
import gzip
import os
import random
from pathlib import Path

import pytest
import yaml

from tests.support import needs
from tests.support.apiserver import JOBSET, KUEUE, TRAINER
from trainops._documents.resources import resource
from trainops._k8s.versions import Version, parse_version
from trainops._schema.catalog import schemas_for
from trainops._schema.check import check_object
from trainops._schema.defaults import with_defaults

HERE = Path(__file__).parent
WIDGET_CRD = yaml.safe_load((HERE / "widget_crd.yaml").read_text())
OBJECTS = {body["kind"]: body for body in yaml.safe_load_all((HERE / "valid_objects.yaml").read_text())}
CASES = int(os.environ.get("TRAINOPS_SCHEMA_CASES", "40"))
NAMESPACE = "schema-differential"
# What these kinds refuse after decoding is no matter of structure, and is checked elsewhere.
VALIDATED_IN_GO = ("Job", "Service")

WORDS = ["", "a", "b", "x", "node", "A_b", "kube-a", "a/b", "a.b", "-a", "a" * 64, "a\n", "é", "1", "1Gi", "8gi", "2h"]
WORDS += ["30s", "YQ==", "2027-01-31T12:00:00Z", "2019-01-31T12:00:00Z", "s3://a", "Exists", "NoExecute", "orphan"]
NUMBERS = [0, 1, 2, -1, 7, 100, 0.5, 2.0]
ANYTHING = [*WORDS[:3], *NUMBERS, None, True, {}, [], {"a": "b"}, ["a"]]
# The server keeps these to itself. We let them through, since exported objects have them.
SERVERS_OWN = {"status", "uid", "resourceVersion", "managedFields", "generation", "selfLink", "creationTimestamp"}
SERVERS_OWN |= {"deletionTimestamp", "deletionGracePeriodSeconds", "namespace", "apiVersion", "kind"}


def wrap(body):
    return resource(body, lambda: body)


@pytest.fixture(scope="module")
def server(apiserver):
    apiserver.install(KUEUE)
    apiserver.install_crds([WIDGET_CRD])
    apiserver.create_namespace(NAMESPACE)
    return apiserver


@pytest.fixture(scope="module")
def readings(server):
    """Schemas from our tables, and schemas from the very CRDs that the server has."""
    kubernetes = parse_version(server.get("/version").body["gitVersion"])
    files = [file for name in (TRAINER, JOBSET, KUEUE) for file in needs.shared("upstream", "crds", name).iterdir()]
    real = [yaml.load(gzip.decompress(file.read_bytes()), yaml.CSafeLoader) for file in files]
    crds = {"tables": [WIDGET_CRD], "CRDs": [WIDGET_CRD, *real]}
    return {name: schemas_for(kubernetes, Version(2, 3), crds=list(map(wrap, own))) for name, own in crds.items()}


def invented(rng, node):
    """A value that has the node's type more often than not."""
    if node is None or rng.random() < 0.2:
        return copy.deepcopy(rng.choice(ANYTHING))
    if node.limits and "enum" in node.limits and rng.random() < 0.8:
        return rng.choice(node.limits["enum"])
    if node.type == "array":
        return [invented(rng, node.items) for _ in range(rng.choice([0, 1, 1, 2, 5]))]
    if node.type == "object":
        keys = [*node.required, rng.choice(sorted(node.fields) or WORDS)]
        return {key: invented(rng, node.child(key)) for key in keys}
    return rng.choice({"string": WORDS, "boolean": [True, False], "integer": NUMBERS}.get(node.type, WORDS + NUMBERS))


def holders(value, path=()):
    if isinstance(value, dict | list):
        yield path, value
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from holders(item, (*path, step))


def spoiled(rng, root, body):
    body = copy.deepcopy(body)
    path, holder = rng.choice(list(holders(body))[1:])
    node = root.at(path)
    steps = list(holder) if isinstance(holder, dict) else list(range(len(holder)))
    action = rng.choice(["replace", "replace", "add", "add", "remove"]) if steps else "add"
    if action == "add" and isinstance(holder, list):
        holder.insert(
            0, copy.deepcopy(holder[-1]) if holder and rng.random() < 0.5 else invented(rng, node and node.items)
        )
        return body
    step = rng.choice([*(node.fields if node and node.fields else WORDS), "unheard"] if action == "add" else steps)
    if path == ("metadata",) and (step in SERVERS_OWN or step == "name"):
        body["metadata"]["name"] = rng.choice([word for word in WORDS if word and "/" not in word])
    elif action == "remove":
        del holder[step]
    else:
        holder[step] = invented(rng, node and node.child(step))
    return body


def disagreements(server, readings, body, previous=None):
    reply = server.apply(body, dry_run=True, namespace=NAMESPACE)
    if body["kind"] in VALIDATED_IN_GO and reply.status == 422:
        return
    for name, schemas in readings.items():
        faults = check_object(schemas, wrap(body), previous and wrap(previous))
        refusals = [fault.message for fault in faults if fault.outcome == "rejected"]
        if bool(refusals) == reply.ok:
            yield f"{name}: {refusals}\nserver: {reply.message[:400]}\n{body}"
        elif reply.ok and body["kind"] not in VALIDATED_IN_GO and not previous:
            stored = with_defaults(schemas.kind(body["apiVersion"], body["kind"]), body).get("spec")
            if stored != reply.body.get("spec"):
                yield f"{name}: stores {stored}\nserver: stores {reply.body.get('spec')}"


@pytest.mark.parametrize("kind", OBJECTS)
def test_we_refuse_and_store_what_the_server_does_on_create(server, readings, kind):
    body, rng = OBJECTS[kind], random.Random(kind)
    server.apply(body, dry_run=True, namespace=NAMESPACE).expect()
    root = readings["tables"].kind(body["apiVersion"], kind).root
    cases = [body, *(spoiled(rng, root, body) for _ in range(CASES))]
    found = [line for case in cases for line in disagreements(server, readings, case)]
    assert not found, "\n\n".join(found)


@pytest.mark.parametrize("kind", sorted(OBJECTS.keys() - {"ConfigMap", *VALIDATED_IN_GO}))
def test_we_refuse_what_the_server_does_on_update(server, readings, kind):
    previous = {**OBJECTS[kind], "metadata": {"name": "schema-updated"}}
    server.apply(previous, namespace=NAMESPACE).expect()
    rng, root = random.Random(f"{kind} update"), readings["tables"].kind(previous["apiVersion"], kind).root
    cases = [{**spoiled(rng, root, previous), "metadata": previous["metadata"]} for _ in range(CASES)]
    found = [line for case in cases for line in disagreements(server, readings, case, previous)]
    assert not found, "\n\n".join(found)
