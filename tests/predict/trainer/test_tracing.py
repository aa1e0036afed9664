"""The replay on traced documents makes the same objects, and knows where their values came from."""

import copy
import os
import random
from pathlib import Path

import pytest
import yaml

from tests.predict.cluster import cluster, job, line_at, predict, runtime, step
from trainops._documents.origins import origin_at, plain
from trainops._predict.jobset.controller import children
from trainops._predict.trainer.predict import predict_runtime, predict_trainjob

INPUTS = sorted((Path(__file__).parents[2] / "conformance" / "recordings").glob("*/*/*/input.yaml"))
NODE = ("spec", "replicatedJobs", 0, "template", "spec", "template", "spec", "containers", 0)


def check_replay(text, trainer):
    """Returns how many objects were predicted."""
    found, target = cluster(text, trainer)
    originals, count = copy.deepcopy([each.body for each in found]), 0
    for each in found:
        if target.find(each.identity) is each and each.group == "trainer.kubeflow.org":
            workload = (predict_trainjob if each.kind == "TrainJob" else predict_runtime)(each, target)
            for made in (*workload.objects, *children(workload)):
                assert repr(plain(made.trace())) == repr(made.body)
                count += 1
            assert all(fault.rule and fault.subject.position(fault.path, fault.on_key) for fault in workload.faults)
    assert [each.body for each in found] == originals
    return count


def test_the_replay_agrees_on_every_recorded_input():
    assert sum(check_replay(path.read_text(), path.parts[-4]) for path in INPUTS) > len(INPUTS)


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def test_no_input_that_fits_the_schema_crashes_the_prediction():
    chance, count = random.Random(3), 0
    for _ in range(int(os.environ.get("TRAINOPS_MUTATIONS", 1000))):
        path = chance.choice(INPUTS)
        bodies = list(yaml.load_all(path.read_text(), yaml.CSafeLoader))
        for _ in range(chance.randint(1, 2)):
            if spots := list(places(chance.choice(bodies).get("spec"))):
                holder, key = chance.choice(spots)
                if chance.random() < 0.4:
                    del holder[key]
                else:
                    holder[key] = chance.choice([0, -1, 2.0]) if type(holder[key]) is int else type(holder[key])()
        trainer = chance.choice([path.parts[-4], "2.0", "2.1", "2.2"])
        count += check_replay(yaml.dump_all(bodies, Dumper=yaml.CSafeDumper), trainer)
    assert count


TEXT = runtime("mlPolicy: {torch: {}}", step(container="resources: {limits: {memory: 1Gi}}")) + job(
    "trainer: {numNodes: 4, image: example.com/own:2, resourcesPerNode: {limits: {cpu: 2500m, memory: 2048Mi}}}"
)


@pytest.mark.parametrize(
    ("path", "line"),
    [
        (("metadata", "name"), "name: fit"),
        ((*NODE[:5], "parallelism"), "numNodes: 4"),
        ((*NODE, "image"), "image: example.com/own:2"),
        ((*NODE, "resources", "limits", "memory"), "memory: 2048Mi"),
        ((*NODE, "env", 0, "value"), "numNodes: 4"),
        ((*NODE, "env", 1, "value"), "cpu: 2500m"),
        ((*NODE, "env", 3, "value"), "name: fit"),
        ((*NODE, "env", 4, "value"), "torch: {}"),
        ((*NODE, "ports", 0, "containerPort"), "torch: {}"),
    ],
)
def test_a_value_traces_to_what_a_person_would_edit(path, line):
    assert line_at(TEXT, predict(TEXT).objects[0], path) == line


def test_a_value_remembers_the_runtimes_that_it_replaced():
    traced = predict(TEXT).objects[0].trace()
    assert origin_at(traced, (*NODE, "image")).overrode.value == "example.com/fit:1"
    assert origin_at(traced, (*NODE, "resources", "limits", "memory")).overrode.value == "1Gi"
