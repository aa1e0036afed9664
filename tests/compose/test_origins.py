"""Each value of a composed object is traced to the text that a person would edit."""

import pytest

from tests.support.kustomizations import TRAINER, compose
from trainops._documents.origins import origin_at

TREE = f"""
    resources: [middle]
    components: [component]
    namespace: vision
    nameSuffix: -v2
    labels: [{{pairs: {{team: eyes}}}}]
    images: [{{name: resnet, newTag: "3"}}]
    configMapGenerator:
      - {{name: settings, behavior: merge, literals: [rate=0.1], envs: [more.env], files: [notes.txt]}}
    replacements:
      - source: {{kind: ConfigMap, fieldPath: data.seed}}
        targets: [{{select: {{kind: TrainJob}}, fieldPaths: [spec.trainer.env.0.value]}}]
    transformers: [pool.yaml]
    # more.env
    # a comment
    seed=seven
    # notes.txt
    remember
    # pool.yaml
    apiVersion: trainops/v1
    kind: RuntimePatch
    metadata: {{name: pool}}
    manager: example.com/platform
    pod: {{spec: {{nodeSelector: {{pool: h100}}}}}}
    # component/kustomization.yaml
    kind: Component
    patches:
      - target: {{kind: TrainJob}}
        patch: |
          - op: replace
            path: /spec/trainer/numNodes
            value: 16
          - {{op: add, path: /spec/suspend, value: true}}
    # middle/kustomization.yaml
    resources: [../base]
    patches: [{{path: patch.yaml}}]
    # middle/patch.yaml
    {TRAINER}
    kind: TrainJob
    metadata: {{name: resnet}}
    spec:
      trainer:
        numNodes: 4
        env: [{{name: EPOCHS, value: ninety}}]
    # base/kustomization.yaml
    resources: [job.yaml]
    configMapGenerator: [{{name: settings, literals: [depth=50]}}]
    # base/job.yaml
    {TRAINER}
    kind: TrainJob
    metadata: {{name: resnet}}
    spec:
      runtimeRef: {{name: torch}}
      trainer:
        image: resnet:1
        numNodes: 2
        env:
          - {{name: SEED, value: one}}
          - {{name: EPOCHS, value: ten}}
          - {{name: DEPTH, valueFrom: {{configMapKeyRef: {{name: settings, key: depth}}}}}}
    """
POD = "spec runtimePatches 0 trainingRuntimeSpec template spec replicatedJobs 0 template spec template"


def origin(root, kind, path):
    (found,) = (each for each in compose(root, TREE).resources if each.kind == kind)
    return origin_at(found.trace(), tuple(int(step) if step.isdigit() else step for step in path.split()))


@pytest.mark.parametrize(
    ("kind", "path", "place", "text"),
    [
        ("TrainJob", "spec runtimeRef name", "base/job.yaml:5", "torch"),
        ("TrainJob", "spec trainer env 1 name", "base/job.yaml:11", "EPOCHS"),
        ("TrainJob", "spec trainer env 1 value", "middle/patch.yaml:7", "ninety"),
        ("TrainJob", "spec trainer env 0 value", "more.env:2", "seven"),
        ("TrainJob", "spec trainer env 2 valueFrom configMapKeyRef name", "base/job.yaml:12", "settings"),
        ("TrainJob", "spec trainer numNodes", "component/kustomization.yaml:7", "16"),
        ("TrainJob", "spec suspend", "component/kustomization.yaml:8", "/spec/suspend"),
        ("TrainJob", "spec trainer image", "kustomization.yaml:6", '"3"'),
        ("TrainJob", "metadata namespace", "kustomization.yaml:3", "vision"),
        ("TrainJob", "metadata name", "kustomization.yaml:4", "-v2"),
        ("TrainJob", "metadata labels team", "kustomization.yaml:5", "eyes"),
        ("TrainJob", f"{POD} spec nodeSelector pool", "pool.yaml:5", "h100"),
        ("ConfigMap", "data depth", "base/kustomization.yaml:2", "depth=50"),
        ("ConfigMap", "data rate", "kustomization.yaml:8", "rate=0.1"),
        ("ConfigMap", "data notes.txt", "notes.txt:1", "remember"),
    ],
)
def test_a_value_is_where_it_was_last_set(tmp_path, kind, path, place, text):
    file, line, column = origin(tmp_path, kind, path).position
    assert f"{file}:{line}" == place
    assert (tmp_path / file).read_text().splitlines()[line - 1][column - 1 :].startswith(text)


def test_the_values_that_it_replaced_are_kept(tmp_path):
    history, at = [], origin(tmp_path, "TrainJob", "spec trainer numNodes")
    while at.overrode:
        value, at = at.overrode
        history.append((value, str(at.position)))
    assert history == [(4, "middle/patch.yaml:6:15"), (2, "base/job.yaml:8:15")]
