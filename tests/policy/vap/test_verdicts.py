"""The same policies give the same verdicts here and on a real API server."""

import json

import pytest

from tests.policy.vap.pairs import ADMITTED, CLUSTER, DENIED, SCENARIOS, STRING_MAP, WARNED, Update
from tests.policy.vap.support import binding, config_map, policy, results, verdict
from tests.support.apiserver import TRAINER, private_server, wait_for

# All the policies are in force at once, so each is bound to the objects that bear its name as a label.
LABEL = "scenario"


def files(name):
    scenario = SCENARIOS[name]
    match = scenario.binding.get("matchResources", {}) | {"objectSelector": {"matchLabels": {LABEL: name}}}
    return [
        scenario.policy | {"metadata": {"name": name}},
        binding(name, **scenario.binding | {"matchResources": match}),
    ]


def labelled(subject, name):
    body = subject.body if isinstance(subject, Update) else subject
    labels = body["metadata"].get("labels") or body.get("spec", {}).get("template", {}).get("metadata", {}).get(
        "labels"
    )
    return body | {"metadata": body["metadata"] | {"labels": (labels or {}) | {LABEL: name}}}


@pytest.fixture(scope="module")
def server():
    with private_server(TRAINER) as server:
        for name in ("team", "other"):
            server.create_namespace(name)
        for body in CLUSTER:
            server.apply(body).expect()
        for name in SCENARIOS:
            for body in files(name):
                server.create(body).expect()
        for body in (policy("false", name="last", rule={"resourceNames": ["last"]}), binding("last")):
            server.create(body).expect()
        wait_for(lambda: not server.create(config_map("last"), dry_run=True).ok, "the policies to take effect")
        yield server


@pytest.mark.parametrize(("name", "subject", "expected"), STRING_MAP.values(), ids=STRING_MAP)
def test_trainops_reaches_the_verdict(name, subject, expected):
    body = labelled(subject, name)
    stored = (each for each in CLUSTER if each["metadata"]["name"] == body["metadata"]["name"])
    found = results(files(name), body, cluster=CLUSTER, previous=next(stored) if isinstance(subject, Update) else None)
    # The server says nothing of a failure that it ignores, and we do.
    assert verdict([each for each in found if "lets the object pass" not in each[0]]) == expected, found


@pytest.mark.parametrize(("name", "subject", "expected"), STRING_MAP.values(), ids=STRING_MAP)
def test_the_api_server_reaches_the_verdict(server, name, subject, expected):
    body = labelled(subject, name)
    path = server.path(body)
    method, path = ("PUT", path) if isinstance(subject, Update) else ("POST", path.rpartition("/")[0])
    reply = server.request(method, f"{path}?dryRun=All", json.dumps(body))
    assert reply.ok or f"ValidatingAdmissionPolicy '{name}'" in reply.message, reply.message
    warned = any(f"'{name}'" in warning for warning in server.warnings)
    assert (DENIED if not reply.ok else WARNED if warned else ADMITTED) == expected, reply.message
