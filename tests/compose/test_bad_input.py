"""What is wrong with a kustomization is said once, at its place, with a remedy."""

import copy
import json

import pytest
import yaml

from tests.compose.test_same_as_kustomize import BUILT, COMMON, TREES
from tests.support.kustomizations import compose, composer, said
from tests.support.objects import write_tree

JOB = "resources: [job.yaml]\n"
WEB = "resources: [web.yaml]\n"
WEB_FILE = f"\n# web.yaml\n{COMMON['web.yaml']}"


def operations(*lines):
    return JOB + "patches:\n- target: {kind: TrainJob}\n  patch: |\n" + "".join(f"    - {line}\n" for line in lines)


def merging(kind, text):
    return f"{WEB}patches:\n- target: {{kind: {kind}}}\n  patch: |\n    kind: {kind}\n    {text}{WEB_FILE}"


def named(name):
    return f"- patch: |\n    {{apiVersion: v1, kind: Service, metadata: {{name: {name}}}}}\n"


def assert_says(composition, expected, words):
    rule, _, place = expected.partition(" ")
    assert said(composition) == [f"{rule} {place if '.yaml' in place else 'kustomization.yaml:' + place}"]
    (found,) = (*composition.findings, *composition.unmatched)
    assert words in f"{found.message}; {found.help}"


@pytest.mark.parametrize(
    ("text", "expected", "words"),
    [
        ("resources: [jobs.yaml]", "missing-file 1:13", "did you mean `job.yaml`?"),
        (JOB + "patches: [{path: none.yaml}]", "missing-file 2:12", "does not exist"),
        ("configMapGenerator: [{name: a, files: [none]}]", "missing-file 1:40", "does not exist"),
        ("resources: [a]\n# a/kustomisation.yaml\n{}", "missing-file 1:13", "rename `kustomisation.yaml`"),
        ("resources: [.]", "base-cycle 1:13", "includes itself"),
        ("transformers: [.]", "base-cycle 1:16", "includes itself"),
        (
            "resources: [a]\n# a/kustomization.yaml\nresources: [../b]\n# b/kustomization.yaml\nresources: [../a]",
            "base-cycle b/kustomization.yaml:1:13",
            "a -> b -> a",
        ),
        (JOB + "nameprefx: a-", "invalid-setting 2:1", "did you mean `namePrefix`?"),
        (JOB + "images: [{name: resnet, newTags: a}]", "invalid-setting 2:25", "did you mean `newTag`?"),
        (JOB + "images: [{name: resnet, newTag: 1.10}]", "invalid-setting 2:33", "quote it"),
        (JOB + JOB, "duplicate-key 2:1", "appears twice"),
        ("resources: [job.yaml, job.yaml]", "duplicate-object 1:23", "list it once"),
        ("resources: [a.yaml]\n# a.yaml\nkind: Pod", "not-an-object a.yaml:1:1", "no `apiVersion`"),
        (JOB + "patches: [{patch: a, target: {name: '*'}}]", "invalid-setting 2:37", "write `.*`"),
        (JOB + "replicas: [{name: resnet, count: 2}]", "unmatched-patch 2:19", "spec.trainer.numNodes"),
        (operations("{op: add, path: /spec/a}"), "invalid-patch 5:8", "lacks `value`"),
        (operations("{op: add, path: spec/a, value: 1}"), "invalid-patch 5:23", "must start with `/`"),
        (operations("{op: remove, path: /spec/traner}"), "failed-patch 5:26", "did you mean `trainer`?"),
        (merging("Service", "spec: {ports: [{name: a}]}"), "invalid-patch 6:21", "add `port`"),
        (f"{WEB}patches:\n{named('webb')}{WEB_FILE}", "unmatched-patch 4:54", "did you mean `web`?"),
    ],
)
def test_an_error_says_where_and_what_to_do(tmp_path, text, expected, words):
    composition = compose(tmp_path, text)
    assert (composition.failed, composition.resources) == (True, ())
    assert_says(composition, expected, words)


def test_every_patch_without_an_object_is_reported_in_one_run(tmp_path):
    composition = compose(tmp_path, f"{JOB}images: [{{name: a}}]\npatches:\n{named('a')}{named('b')}")
    assert [each.split()[0] for each in said(composition)] == ["unmatched-patch", "unmatched-patch", "unmatched-image"]


def test_a_missing_file_is_not_blamed_on_the_patches_for_it(tmp_path):
    composition = compose(tmp_path, f"resources: [none.yaml]\nimages: [{{name: a}}]\npatches:\n{named('a')}")
    assert said(composition) == ["missing-file kustomization.yaml:1:13"]


@pytest.mark.parametrize(
    ("text", "expected", "words"),
    [
        (JOB + "helmGlobals: {chartHome: a}", "ignored-setting 2:1", "without `helmCharts`"),
        (
            "resources: [a]\n# a/kustomization.yaml\nsortOptions: {order: fifo}",
            "ignored-setting a/kustomization.yaml:1:1",
            "outermost",
        ),
        (JOB + "patches: [{path: a.yaml}]\n# a.yaml\n---", "ignored-setting 2:12", "empty"),
        (operations("{op: remove, path: /spec/trainer, value: 1}"), "ignored-setting 5:41", "does not use `value`"),
        (JOB + "configMapGenerator: [{name: a, behavior: add}]", "misapplied-setting 2:42", "read as `create`"),
        (JOB + "patches: [{target: {name: a}, patch: '[]'}]", "unmatched-patch 2:12", "matches no object"),
        (merging("Service", "$patch: replace"), "misapplied-setting 6:5", "ignore it"),
        (merging("Service", "spec: {$retainKeys: [ports]}"), "leftover-directive 6:12", "only kubectl"),
        (merging("Service", "spec: {ports: [{port: 80, protocol: TCP}]}"), "misapplied-setting 6:21", "is ignored"),
        (
            merging("Deployment", "spec: {template: {spec: {tolerations: [{key: a, $patch: delete}]}}}"),
            "leftover-directive 6:53",
            "replaced, not merged",
        ),
        (
            JOB + "transformers: [t.yaml]\n# t.yaml\napiVersion: builtin\nkind: ImageTagTransformer\n"
            "metadata: {name: a}\nimageTag: {name: resnet, newtags: b}",
            "ignored-setting t.yaml:4:26",
            "did you mean `newTag`?",
        ),
    ],
)
def test_what_kustomize_passes_over_is_pointed_out(tmp_path, text, expected, words):
    composition = compose(tmp_path, text)
    assert not composition.failed
    assert_says(composition, expected, words)


@pytest.mark.parametrize(
    ("lines", "warned"),
    [
        (["{op: remove, path: /spec/trainer/env/1}"], True),
        (["{op: test, path: /spec/trainer/env/1/name, value: B}", "{op: remove, path: /spec/trainer/env/1}"], False),
        (["{op: add, path: /spec/trainer/env/-, value: {name: C}}"], False),
        (["{op: remove, path: '/spec/trainer/env/[name=B]'}", "{op: remove, path: /spec/trainer/env/0}"], False),
    ],
)
def test_an_index_is_fragile_only_among_several_named_items(tmp_path, lines, warned):
    text = operations("{op: add, path: /spec/trainer/env, value: [{name: A}, {name: B}]}", *lines)
    assert [each.rule for each in compose(tmp_path, text).findings] == ["fragile-patch-index"] * warned


def settings_in(value, path=()):
    """The path of each value in a kustomization."""
    for step, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield (*path, step)
        yield from settings_in(item, (*path, step))


def one_of_each_setting():
    """A tree and a path for each distinct field that the differential trees use."""
    found = {}
    for name in BUILT:
        settings = next(yaml.safe_load_all(TREES[name]["kustomization.yaml"]))
        for path in settings_in(settings):
            found.setdefault(tuple(step for step in path if isinstance(step, str)), (name, settings, path))
    return found


def changed(settings, path, change):
    holder = settings = copy.deepcopy(settings)
    for step in path[:-1]:
        holder = holder[step]
    change(holder, path[-1])
    return json.dumps(settings)


def test_no_key_is_ignored_silently_and_no_value_breaks_the_build(tmp_path):
    free_form = {"pairs", "commonLabels", "commonAnnotations", "annotations", "metadata"}
    misspelt = 0
    for number, (keys, (name, settings, path)) in enumerate(one_of_each_setting().items()):
        root = write_tree(tmp_path / str(number), COMMON | TREES[name])
        for odd in (None, "", 7, [], {}, [None], ["*"]):
            text = changed(settings, path, lambda holder, key, odd=odd: holder.__setitem__(key, odd))
            composition = composer(write_tree(root, {"kustomization.yaml": text})).build(".")
            assert all(each.help and each.position.file for each in composition.findings), (keys, odd)
        if free_form.isdisjoint(keys[:-1]) and keys[-3:-1] not in (
            ("options", "labels"),
            ("generatorOptions", "labels"),
        ):
            text = changed(settings, path, lambda holder, key: holder.update({f"{key}x": holder.pop(key)}))
            composition = composer(write_tree(root, {"kustomization.yaml": text})).build(".")
            assert any(f"`{keys[-1]}x`" in each.message for each in composition.findings), keys
            misspelt += 1
    assert misspelt > 100
