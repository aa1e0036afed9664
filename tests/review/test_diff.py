import pytest

from tests.support.generating import remove_the_teams_objects
from tests.support.objects import write_tree
from tests.support.projects import JOB, OBJECTS, RUNTIME, edit, example_project, trainops, tree
from tests.support.repositories import commit, git

FORMATS = ("json", "text", "markdown")
RUNTIME_FILE = "overlays/platform/runtime.yaml"
GPU_JOB = (
    JOB.replace("  name: resnet\n", "  name: resnet\n  labels: {kueue.x-k8s.io/queue-name: main}\n")
    + "    numNodes: 2\n    resourcesPerNode: {limits: {nvidia.com/gpu: 4}}\n"
)
SETTINGS = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {rate: "1"}
"""
MISSPELT = JOB.replace("name: resnet", "name: misspelt") + "    numNodse: 2\n"


def repository(folder, *texts):
    result = trainops("generate", cwd=example_project(folder, *texts))
    assert result.status == 0, result.out
    return commit(folder)


def teams(*names, job=JOB):
    """Overlays that all take their job from one base."""
    base = f"# base/kustomization.yaml\nresources: [job.yaml]\n# base/job.yaml\n{job}"
    return base + "".join(
        f"# overlays/{n}/kustomization.yaml\nnamespace: {n}\nresources: [../../base]\n" for n in names
    )


def diff(project, *flags, status=0):
    """The review as JSON. The other formats must agree on the exit status."""
    results = [trainops("diff", "--base", "HEAD", "--format", each, *flags, cwd=project) for each in FORMATS]
    assert [result.status for result in results] == [status] * 3, results[1].out + results[1].err
    return results[0].json


def names(entries, key="object"):
    return [entry[key] for entry in entries]


def changes(groups):
    return {each["field"]: (each["before"], each["after"]) for group in groups for each in group["changes"]}


def test_an_unchanged_project_has_nothing_to_review(tmp_path):
    review = diff(repository(tmp_path, GPU_JOB))
    assert [key for key, value in review.items() if value] == ["version", "base", "gpus"]
    assert trainops("diff", "--base", "HEAD", cwd=tmp_path).out.startswith("No object changes\n")


def test_a_renamed_job_is_pruned_and_started_and_its_gpus_are_counted(tmp_path):
    repository(tmp_path, GPU_JOB)
    edit(tmp_path / OBJECTS, "name: resnet", "name: resnet-2")
    edit(tmp_path / OBJECTS, "numNodes: 2", "numNodes: 3")
    review = diff(tmp_path)
    assert [(job["object"], job["gpus"]) for job in review["pruned"]] == [("TrainJob/resnet", 8)]
    assert [(job["object"], job["gpus"]) for job in review["started"]] == [("TrainJob/resnet-2", 12)]
    assert review["gpus"] == [{"cluster": "gpu", "overlay": "team", "queue": "main", "before": 8, "after": 12}]
    assert changes(review["objects"]) == {"spec.trainer.numNodes": (2, 3)}
    assert changes(review["pods"]) == {
        "node.pods": (2, 3),
        "node.spec.containers[node].env[PET_NNODES].value": ("2", "3"),
    }
    text = trainops("diff", "--base", "HEAD", cwd=tmp_path).out
    assert text.index("pruned, and may be running") < text.index("GPUs\n") < text.index("Changes to objects")


def test_generating_first_makes_no_difference_and_nothing_is_touched(tmp_path):
    repository(tmp_path, JOB)
    edit(tmp_path / OBJECTS, "name: resnet", "name: other")
    untouched = tree(tmp_path)
    review = diff(tmp_path)
    assert tree(tmp_path) == untouched
    trainops("generate", cwd=tmp_path)
    assert diff(tmp_path) == review


def test_a_shared_image_bump_is_refused_for_every_team_and_shown_once(tmp_path):
    repository(tmp_path, teams("a", "b", "c"))
    edit(tmp_path / "base/job.yaml", "resnet:1.0", "resnet:2.0")
    review = diff(tmp_path, status=1)
    [finding], [shared] = review["findings"], review["objects"]
    assert (finding["rule"], finding["file"]) == ("immutable-field", "base/job.yaml")
    for entries in (review["refused"], finding["affected"], shared["affected"]):
        assert names(entries, "overlay") == ["a", "b", "c"]
    assert diff(tmp_path, "--jobs", "2", status=1) == review
    assert names(diff(tmp_path, "--overlay", "b", status=1)["refused"], "overlay") == ["b"]


@pytest.mark.parametrize(("mode", "key"), [("keep", "kept"), ("rerun", "pruned")])
def test_on_change_lets_an_image_bump_merge(tmp_path, mode, key):
    repository(tmp_path, JOB, f"# trainops.yaml\nonChange: {mode}")
    edit(tmp_path / OBJECTS, "resnet:1.0", "resnet:2.0")
    review = diff(tmp_path)
    assert (len(review[key]), len(review["started"]), review["refused"]) == (1, mode == "rerun", [])


@pytest.mark.parametrize(
    ("trainer", "old", "new", "effect"),
    [
        ("2.3", "medium: Memory", "medium: Memory, sizeLimit: 8Gi", "snapshot"),
        ("2.2", "medium: Memory", "medium: Memory, sizeLimit: 8Gi", "stranded"),
        ("2.2", "    volumes:", f"    nodeSelector: {{pool: b}}\n{' ' * 18}volumes:", "on-resume"),
        ("2.2", "torch:2.13.0", "torch:2.14.0", None),  # the job has an image of its own
    ],
)
def test_what_an_edit_of_its_runtime_means_for_a_running_job(tmp_path, trainer, old, new, effect):
    repository(tmp_path, JOB, f"# clusters/gpu.yaml\ntrainer: '{trainer}'")
    edit(tmp_path / RUNTIME_FILE, old, new)
    review = diff(tmp_path)
    assert names(review["runtimeEdits"], "effect") == [effect] * bool(effect)
    assert (len(review["objects"]), len(review["pods"])) == (1, bool(effect))


def test_a_removed_runtime_is_named_even_if_no_job_here_uses_it(tmp_path):
    repository(tmp_path, SETTINGS)
    (tmp_path / RUNTIME_FILE).write_text(RUNTIME.replace("torch-distributed", "torch"))
    assert names(diff(tmp_path)["removedRuntimes"]) == ["ClusterTrainingRuntime/torch-distributed"]


def test_lists_are_matched_by_key(tmp_path):
    repository(
        tmp_path, JOB + "    env: [{name: A, value: a}, {name: B, value: b}]\n", "# trainops.yaml\nonChange: rerun"
    )
    edit(tmp_path / OBJECTS, "[{name: A, value: a}, {name: B, value: b}]", "[{name: B, value: c}]")
    assert changes(diff(tmp_path)["objects"]) == {
        "spec.trainer.env[A]": ({"name": "A", "value": "a"}, None),
        "spec.trainer.env[B].value": ("b", "c"),
    }


@pytest.mark.parametrize("broken", ["{{", MISSPELT], ids=["not composed", "composed"])
def test_an_overlay_with_an_error_is_held_and_not_pruned(tmp_path, broken):
    repository(tmp_path, GPU_JOB)
    (tmp_path / OBJECTS).write_text(broken)
    review = diff(tmp_path, status=1)
    assert names(review["held"], "overlay") == ["team"]
    assert review["pruned"] == review["started"] == review["removed"] == []
    assert [(each["before"], each["after"]) for each in review["gpus"]] == [(8, 8)]


def test_a_renamed_overlay_that_has_an_error_is_not_pruned_either(tmp_path):
    repository(tmp_path, JOB)
    (tmp_path / "overlays/team").rename(tmp_path / "overlays/crew")
    (tmp_path / "overlays/crew/objects.yaml").write_text("{{")
    review = diff(tmp_path, status=1)
    assert (review["pruned"], sorted(names(review["held"], "overlay"))) == ([], ["crew", "team"])


def test_a_renamed_overlay_s_job_is_the_same_job(tmp_path):
    repository(tmp_path, JOB)
    (tmp_path / "overlays/team").rename(tmp_path / "overlays/crew")
    review = diff(tmp_path)
    assert (review["started"], review["pruned"], names(review["moved"], "from")) == ([], [], ["team"])
    edit(tmp_path / "overlays/crew/objects.yaml", "resnet:1.0", "resnet:2.0")
    assert names(diff(tmp_path, status=1)["refused"]) == ["TrainJob/resnet"]


def test_one_team_s_job_is_not_taken_for_another_s_of_the_same_name(tmp_path):
    repository(tmp_path, teams("a"))
    write_tree(tmp_path, {OBJECTS: JOB.replace("resnet:1.0", "resnet:2.0")})
    assert names(diff(tmp_path)["started"], "namespace") == ["team"]


def test_errors_that_the_base_had_do_not_fail_another_change(tmp_path):
    repository(tmp_path, SETTINGS, teams("a", "b"))
    (tmp_path / "base/job.yaml").write_text(MISSPELT)
    commit(tmp_path)
    edit(tmp_path / OBJECTS, '"1"', '"2"')
    edit(tmp_path / "base/job.yaml", "apiVersion", "# every line moves\napiVersion")
    assert diff(tmp_path)["findings"] == []
    write_tree(tmp_path, {"overlays/c/kustomization.yaml": "namespace: c\nresources: [../../base]\n"})
    [finding] = diff(tmp_path, status=1)["findings"]
    assert names(finding["affected"], "overlay") == ["c"]


def test_a_stricter_policy_introduces_errors_where_it_applies(tmp_path):
    rule = "rules: {untrusted-registry: {allow: [other.example.com/], severity: warning}}"
    repository(tmp_path, teams("a", "b", "c"), f"# policies/platform.yaml\n{rule}")
    assert diff(tmp_path)["findings"] == []
    stricter = f"apiVersion: trainops/v1\nkind: Policy\nmatch: {{overlays: [c]}}\n{rule.replace('warning', 'error')}"
    write_tree(tmp_path, {"policies/c.yaml": stricter})
    [finding] = diff(tmp_path, status=1)["findings"]
    assert names(finding["affected"], "overlay") == ["c"]


def test_a_new_warning_is_shown_and_does_not_fail(tmp_path):
    rule = "rules: {untrusted-registry: {allow: [registry.example.com/], severity: warning}}"
    repository(tmp_path, f"# policies/platform.yaml\n{rule}")
    write_tree(tmp_path, {OBJECTS: JOB.replace("registry.example", "other.example")})
    assert names(diff(tmp_path)["findings"], "severity") == ["warning"]


def test_a_warning_is_new_in_an_untouched_overlay_only_if_what_it_uses_has_changed(tmp_path):
    pod = (
        "apiVersion: v1\nkind: Pod\nmetadata: {name: reader}\nspec:\n  containers:\n"
        "    - {name: main, image: other.example.com/reader:1, envFrom: [{configMapRef: {name: settings}}]}\n"
    )
    supplier = "# overlays/shared/kustomization.yaml\nnamespace: team\nresources: [settings.yaml, other.yaml]\n"
    supplier += f"# overlays/shared/settings.yaml\n{SETTINGS}"
    supplier += f"# overlays/shared/other.yaml\n{SETTINGS.replace('settings', 'other')}"
    rules = (
        "rules: {untrusted-registry: {allow: [registry.example.com/], severity: warning}, missing-reference: warning}"
    )
    repository(tmp_path, pod, supplier, f"# policies/platform.yaml\n{rules}")
    edit(tmp_path / "overlays/shared/other.yaml", '"1"', '"2"')
    assert diff(tmp_path)["findings"] == []
    edit(tmp_path / "overlays/shared/kustomization.yaml", "settings.yaml, ", "")
    (tmp_path / "overlays/shared/settings.yaml").unlink()
    assert names(diff(tmp_path)["findings"], "rule") == ["missing-reference"]


def test_a_secret_s_values_are_not_shown(tmp_path):
    secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {token: first-value}\n"
    repository(tmp_path, secret, "# policies/platform.yaml\nrules: {committed-secret: 'off'}")
    edit(tmp_path / OBJECTS, "first-value", "second-value")
    assert changes(diff(tmp_path)["objects"]) == {"stringData.token": ("(hidden)", "(hidden)")}


def test_a_project_that_is_new_and_lies_in_a_subfolder(tmp_path):
    project = example_project(commit(tmp_path) / "ml/training", JOB)
    review = diff(project)
    assert (review["base"]["from"], names(review["started"])) == ("nothing", ["TrainJob/resnet"])
    commit(tmp_path)
    review = diff(project)
    assert (review["base"]["from"], review["added"], review["objects"]) == ("sources", [], [])
    trainops("generate", cwd=project)
    commit(tmp_path)
    remove_the_teams_objects(project)
    review = diff(project)
    assert (review["base"]["from"], names(review["pruned"])) == ("manifests", ["TrainJob/resnet"])


def test_a_missing_revision_gets_a_command_that_fixes_it(tmp_path):
    origin = commit(repository(tmp_path / "origin", JOB))
    git(origin, "branch", "release")
    git(tmp_path, "clone", "--quiet", "--depth=1", origin.as_uri(), "clone")
    for revision in ("origin/release", "HEAD~1"):
        result = trainops("diff", "--base", revision, cwd=tmp_path / "clone")
        assert (result.status, result.out) == (2, "")
        git(tmp_path / "clone", *result.err.split("`")[-2].split()[1:])
        assert trainops("diff", "--base", revision, cwd=tmp_path / "clone").status == 0


def test_an_error_in_the_platform_s_files_is_reported_in_each_format(tmp_path):
    edit(repository(tmp_path, JOB) / "clusters/gpu.yaml", "trainer:", "trainor:")
    assert diff(tmp_path, status=1)["findings"][0]["file"] == "clusters/gpu.yaml"
    assert trainops("diff", "--base", "HEAD", "--format", "markdown", cwd=tmp_path).out.startswith("### ")


def test_markdown_fits_a_comment_and_says_what_it_cut(tmp_path):
    def objects(word):
        return "---\n".join(
            SETTINGS.replace("settings", f"s{n}").replace('"1"', f"{word * 300}{n}") for n in range(150)
        )

    repository(tmp_path, JOB, objects("é"))
    (tmp_path / OBJECTS).write_text(objects("ü"))
    page = trainops("diff", "--base", "HEAD", "--format", "markdown", cwd=tmp_path).out
    assert len(page.encode()) < 65_536
    assert page.startswith("### 1 job pruned")
    rest = len(diff(tmp_path)["objects"]) - page.count("```diff")
    assert f"Not shown: {rest} more of these groups of changes" in page
    assert "`trainops diff --base HEAD` prints it all" in page
