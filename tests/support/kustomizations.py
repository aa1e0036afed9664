"""Trees of kustomizations from text, built by trainops and by the real kustomize."""

import re
import textwrap

from tests.support import recorded_kustomize
from tests.support.objects import write_tree
from trainops._compose.composer import Composer, Options
from trainops._documents.files import WorkTree
from trainops._documents.origins import Traced, origin_of, plain
from trainops._documents.parsed_files import Library
from trainops._documents.reader import parse
from trainops._k8s.versions import Version
from trainops._schema.catalog import schemas_for

TRAINER = "apiVersion: trainer.kubeflow.org/v1alpha1"
RUNTIME = f"""\
# runtime.yaml
{TRAINER}
kind: ClusterTrainingRuntime
metadata: {{name: torch}}
spec:
  mlPolicy: {{numNodes: 1, torch: {{}}}}
  template:
    spec:
      replicatedJobs:
        - name: prepare
          template: {{spec: {{template: {{spec: {{containers: [{{name: prepare, image: "prepare:1"}}]}}}}}}}}
        - name: node
          template:
            spec:
              template:
                spec:
                  containers:
                    - name: node
                      image: torch:1
                      env: [{{name: A, value: a}}, {{name: B, value: "1"}}]
                      envFrom: [{{configMapRef: {{name: settings}}}}]
"""
JOB = f"""\
# job.yaml
{TRAINER}
kind: TrainJob
metadata: {{name: resnet, labels: {{tier: large}}}}
spec:
  runtimeRef: {{name: torch}}
  trainer: {{image: "resnet:1", numNodes: 2}}
"""


def split_tree(text):
    """By path. Text is kustomization.yaml until a comment that is just a path."""
    parts = re.split(r"^# ([\w./-]+\.\w+|[\w./-]*Kustomization)\n", textwrap.dedent(text).lstrip("\n"), flags=re.M)
    files = dict(zip(["kustomization.yaml", *parts[1::2]], parts[::2], strict=True))
    return {path: part for path, part in files.items() if part or path != "kustomization.yaml"}


def composer(root, trainer=3, crds=(), **options):
    schemas = schemas_for(Version(1, 34), Version(2, trainer), crds=crds)
    return Composer(Library(WorkTree(str(root))), schemas, Options(**options))


def compose(root, text, folder=".", components=(), **settings):
    """The tree is laid over runtime.yaml and job.yaml."""
    write_tree(root, split_tree(RUNTIME + JOB) | split_tree(text))
    return composer(root, **settings).build(folder, components)


def built(root, text, **settings):
    """The bodies by `Kind/name`, of a tree that must build without a word."""
    composition = compose(root, text, **settings)
    assert (composition.findings, composition.unmatched) == ((), ())
    assert_traceable(composition)
    return {each.title: each.body for each in composition.resources}


def said(composition):
    """The rule and place of everything reported."""
    return [f"{each.rule} {each.position}" for each in (*composition.findings, *composition.unmatched)]


def kustomize(folder, root=None, recorded=True):
    """What the real program prints, as objects; None if it refuses. `root` holds the folder and its bases."""
    if recorded:
        printed = recorded_kustomize.build(root or folder, folder)
    else:
        printed = recorded_kustomize.run(folder)
    return None if printed is None else parse(printed, "output", "server").documents


def leaves(value, path=(), key=None):
    if isinstance(value, dict):
        for name, item in value.items():
            yield from leaves(item, (*path, name), name)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from leaves(item, (*path, index), key)
    else:
        yield path, key, value


def assert_traceable(composition):
    """The replay gives the same objects, each value with an origin, and none of that leaks into the plain ones."""
    for each in composition.resources:
        traced = each.trace()
        assert plain(traced) == each.body
        for path, _, value in leaves(each.body):
            assert not any(isinstance(part, Traced) for part in (*path, value)), (each.title, path)
        for path, key, value in leaves(traced):
            assert origin_of(key if isinstance(value, bool | None) else value), (each.title, path)


def pod_of(runtime, job="node"):
    """The pod template of one of a runtime's jobs."""
    jobs = runtime["spec"]["template"]["spec"]["replicatedJobs"]
    return next(each for each in jobs if each["name"] == job)["template"]["spec"]["template"]
