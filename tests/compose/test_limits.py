"""A pull request is untrusted: a small tree must not be able to use up CI's time or memory, or read its files."""

import json
import resource
import subprocess
import sys

import pytest

from tests.support.kustomizations import compose, composer, said
from tests.support.objects import write_tree
from trainops._documents import limits

K = "kustomization.yaml"
GIGABYTE = 1 << 30


def maps(count, **more):
    bodies = [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": f"c{n}"}, **more} for n in range(count)]
    return {"o.yaml": bodies}


def over(count, **settings):
    return maps(count) | {K: {"resources": ["o.yaml"], **settings}}


def patched(count, patch, **target):
    return over(count, patches=[{"target": {"kind": "ConfigMap", **target}, "patch": json.dumps(patch)}])


def chain(depth):
    files = {f"b{n}/{K}": {"resources": [f"../b{n + 1}"]} for n in range(depth)}
    return files | {K: {"resources": ["b0"]}, f"b{depth}/{K}": {"resources": []}}


def diamonds(depth, objects):
    """Each level takes the next one twice, under two prefixes."""
    files = {K: {"resources": ["b0"]}, f"b{depth}/{K}": {"resources": ["o.yaml"]}, f"b{depth}/o.yaml": objects}
    for n in range(depth):
        files[f"b{n}/{K}"] = {"resources": [f"../l{n}", f"../r{n}"]}
        files |= {f"{side}{n}/{K}": {"resources": [f"../b{n + 1}"], "namePrefix": side} for side in "lr"}
    return files


def doubling_components(count, **settings):
    files = {f"c{n}/{K}": {"kind": "Component", "components": [f"../c{n + 1}"] * 2} for n in range(30)}
    return files | {f"c30/{K}": {"kind": "Component", "resources": [], **settings}} | over(count, components=["c0"])


def replacing(source, paths, **options):
    target = {"select": {"name": "c0"}, "fieldPaths": paths, "options": {"create": True, **options}}
    return {"source": {"name": "c0", "fieldPath": source}, "targets": [target]}


LONG = "x" * 500_000
ALTERNATIVES = f"({'|'.join('a' * 400)})"
TOO_MUCH = {
    "deep bases": (chain(limits.BASE_DEPTH), "nested more than"),
    "diamonds": (diamonds(20, []), "kustomizations"),
    "diamonds of a large object": (diamonds(10, maps(1, data={"a": LONG})["o.yaml"]), "hold more than"),
    "components": (doubling_components(1), "kustomizations"),
    "a prefix, again and again": (doubling_components(1, namePrefix="x" * 100), "steps"),
    "a long annotation": (over(1000, commonAnnotations={"a": LONG}), "hold more than"),
    "a long namespace": (over(1000, namespace=LONG), "hold more than"),
    "a large merge patch": (patched(1000, {"kind": "A", "data": {"a": LONG}}), "hold more than"),
    "one file under many keys": (
        {"f": LONG, K: {"configMapGenerator": [{"name": "a", "files": [f"k{n}=f" for n in range(1000)]}]}},
        "hold more than",
    ),
    "doubling copies": (
        patched(1, [{"op": "copy", "from": "/metadata", "path": f"/metadata/a{n}"} for n in range(60)]),
        "copies more than",
    ),
    "deepening copies": (
        patched(1, [{"op": "copy", "from": "/metadata", "path": "/metadata/a"}] * 200),
        "nested more than",
    ),
    "doubling replacements": (
        over(1, replacements=[replacing("metadata", [f"metadata.a{n}"]) for n in range(60)]),
        "copies more than",
    ),
    "doubling text": (
        over(1, replacements=[replacing("kind", ["a"])] + [replacing("a", ["a"], delimiter="/", index=-1)] * 60),
        "copies more than",
    ),
    "a deep field path": (over(1, replacements=[replacing("kind", ["a." * 5000 + "a"])]), "nested more than"),
    "a deep field spec": (
        over(1, labels=[{"pairs": {"a": "b"}, "fields": [{"path": "a/" * 5000 + "a", "create": True}]}]),
        "steps",
    ),
    "a long pattern": (patched(1, [], name="a*" * limits.PATTERN_LENGTH), "longer than"),
}


def write(root, files):
    return write_tree(root, {path: json.dumps(content) for path, content in files.items()})


def build_under_a_cap(root):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2 * GIGABYTE, 2 * GIGABYTE))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    command = [sys.executable, "-m", "trainops", "build"]
    return subprocess.run(command, cwd=root, capture_output=True, text=True, preexec_fn=cap)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
@pytest.mark.parametrize("name", TOO_MUCH)
def test_past_a_limit_the_build_is_refused(tmp_path, name):
    files, words = TOO_MUCH[name]
    done = build_under_a_cap(write(tmp_path, files))
    assert (done.returncode, done.stdout) == (1, "")
    assert "limit-exceeded" in done.stderr
    assert words in done.stderr
    assert f"{K}:1:" in done.stderr


@pytest.mark.parametrize("files", [chain(limits.BASE_DEPTH - 2), diamonds(8, maps(2)["o.yaml"])])
def test_within_the_limits_it_builds(tmp_path, files):
    assert said(composer(write(tmp_path, files)).build(".")) == []


@pytest.mark.parametrize("pattern", ["(a+)+b", "a*a*a*a*a*a*a*a*b", f"{ALTERNATIVES}{ALTERNATIVES}.*.*b"])
def test_a_pattern_cannot_backtrack_for_ever(tmp_path, pattern):
    files = patched(1, [], name=pattern) | maps(1, metadata={"name": "a" * 250})
    assert "matches no object" in build_under_a_cap(write(tmp_path, files)).stderr


def test_patterns_and_steps_are_counted_over_the_whole_build(tmp_path, monkeypatch):
    patch = {"target": {"name": "d.*"}, "patch": "[]"}
    monkeypatch.setattr(limits, "PATTERN_WORK", 5000)
    monkeypatch.setattr(limits, "WORK_PER_BUILD", 100_000)
    for files, words in (
        (over(100, patches=[patch] * 100), "too long to match"),
        (doubling_components(100, images=[{"name": "a"}]), "100,000 steps"),
    ):
        assert words in composer(write(tmp_path, files)).build(".").findings[-1].message


def test_a_limit_does_not_depend_on_what_was_built_before(tmp_path):
    write(tmp_path, diamonds(12, []))
    warm = composer(tmp_path)
    assert not warm.build("b2").failed
    assert said(warm.build(".")) == said(composer(tmp_path).build(".")) != []


@pytest.mark.parametrize("restrict_loads", [True, False])
@pytest.mark.parametrize("path", ["../outside/a.yaml", "{root}/outside/a.yaml", "link.yaml", "folder/a.yaml", "folder"])
@pytest.mark.parametrize(
    "setting",
    [
        "resources: [PATH]",
        "components: [PATH]",
        "transformers: [PATH]",
        "configurations: [PATH]",
        "openapi: {path: PATH}",
        "patches: [{path: PATH}]",
        "replacements: [{path: PATH}]",
        "configMapGenerator: [{name: a, files: [key=PATH]}]",
        "secretGenerator: [{name: a, envs: [PATH]}]",
    ],
)
def test_no_path_or_link_leads_out_of_the_project(tmp_path, setting, path, restrict_loads):
    write_tree(tmp_path, {"outside/a.yaml": "secret", f"outside/{K}": "resources: []", f"project/{K}": ""})
    (tmp_path / "project/link.yaml").symlink_to(tmp_path / "outside/a.yaml")
    (tmp_path / "project/folder").symlink_to("../outside")
    text = setting.replace("PATH", path.format(root=tmp_path))
    composition = compose(tmp_path / "project", text, restrict_loads=restrict_loads)
    assert [each.rule for each in composition.findings] == ["path-outside-project"]


def test_a_link_inside_the_project_still_obeys_the_load_restriction(tmp_path):
    write_tree(tmp_path, {f"team/{K}": "resources: [link.yaml]"})
    (tmp_path / "team/link.yaml").symlink_to("../job.yaml")
    assert said(compose(tmp_path, "", "team")) == [f"file-outside-kustomization team/{K}:1:13"]
    assert said(compose(tmp_path, "", "team", restrict_loads=False)) == []
