import subprocess
import sys

import pytest

from tests.support.objects import write_tree
from tests.support.projects import JOB, OBJECTS, RUNTIME, example_project, findings, trainops

PATCHED = (
    JOB
    + """\
  runtimePatches:
    - manager: example.com/team
      trainingRuntimeSpec:
        template:
          spec:
            replicatedJobs:
              - name: node
                template:
                  spec:
                    template:
                      spec:
                        containers:
                          - name: node
                            env: [{name: A, value: b}]
"""
)


def validate(folder, files, *arguments):
    return trainops("validate", *files, "--format", "json", *arguments, cwd=write_tree(folder, files))


def test_text_looks_like_a_compiler_s(tmp_path):
    result = trainops("validate", cwd=example_project(tmp_path, JOB.replace("torch-", "troch-")))
    assert result.out.startswith(
        f"{OBJECTS}:7:11: error[missing-runtime]: "
        "there is no ClusterTrainingRuntime `troch-distributed` on the cluster\n"
        "  7 |     name: troch-distributed\n"
        "    |           ^^^^^^^^^^^^^^^^^\n"
        "    help: did you mean `torch-distributed`?\n"
        "    note: the cluster would refuse TrainJob/resnet in overlay team on gpu\n"
    )
    assert result.out.endswith("1 error\n")


def test_json_has_the_documented_keys(tmp_path):
    report = trainops("validate", "--format", "json", cwd=example_project(tmp_path, PATCHED)).json
    [finding] = report.pop("findings")
    assert (report["version"], report["waived"], type(report["notChecked"])) == (1, [], list)
    assert all(finding.pop(key) for key in ("message", "help", "fingerprint"))
    assert finding.pop("field").startswith("spec.runtimePatches[0].")
    assert finding == {
        "rule": "forbidden-env-patch",
        "severity": "error",
        "outcome": "rejected",
        "object": "TrainJob/resnet",
        "file": OBJECTS,
        "line": 24,
        "column": 29,
        "affected": [{"cluster": "gpu", "overlay": "team", "namespace": "team", "object": "TrainJob/resnet"}],
    }


def test_a_job_alone_is_not_checked_against_a_runtime(tmp_path):
    result = validate(tmp_path, {"job.yaml": JOB})
    assert (result.status, result.json["findings"]) == (0, [])
    assert "torch-distributed" in str(result.json["notChecked"])


def test_files_that_hold_any_runtime_must_hold_the_job_s(tmp_path):
    [finding] = validate(tmp_path, {"job.yaml": JOB, "jax.yaml": RUNTIME.replace("torch-", "jax-")}).json["findings"]
    assert (finding["rule"], finding["outcome"], finding["affected"][0]["namespace"]) == (
        "missing-runtime",
        "rejected",
        "default",
    )


def test_a_bare_on_is_a_boolean_in_a_loose_file(tmp_path):
    [finding] = validate(tmp_path, {"job.yaml": JOB + "    args: [on]\n"}).json["findings"]
    assert (finding["rule"], finding["line"]) == ("wrong-type", 11)


def test_a_cluster_lends_its_objects_and_policy(tmp_path):
    project = example_project(
        tmp_path, "# policies/platform.yaml\nrules: {untrusted-registry: {allow: [registry.example.com/]}}"
    )
    write_tree(
        project,
        {
            "mine.yaml": JOB.replace("registry.example.com", "elsewhere.example"),
            "typo.yaml": JOB.replace("torch-", "troch-"),
        },
    )
    assert findings(project, "mine.yaml", "typo.yaml", "--cluster", "gpu") != findings(
        project, "mine.yaml", "typo.yaml"
    )
    assert [each["rule"] for each in findings(project, "mine.yaml", "--cluster", "gpu")] == ["untrusted-registry"]
    assert [each["rule"] for each in findings(project, "typo.yaml", "--cluster", "gpu")] == ["missing-runtime"]


def test_a_folder_is_searched_and_a_kustomization_in_it_is_built(tmp_path):
    example_project(tmp_path, JOB.replace("torch-", "troch-"), '# overlays/package.json\n{"private": true}')
    [finding] = findings(tmp_path, "overlays")
    assert (finding["file"], finding["affected"][0]["namespace"]) == (OBJECTS, "team")


def test_standard_input_and_its_lines_are_shown():
    command = [sys.executable, "-m", "trainops", "validate", "-"]
    done = subprocess.run(command, input=JOB.replace("command", "comand"), capture_output=True, text=True)
    assert (done.returncode, done.stdout.startswith("<stdin>:10:5: error"), "10 |     comand:" in done.stdout) == (
        1,
        True,
        True,
    )


def test_a_kind_without_a_schema_passes_and_is_counted(tmp_path):
    result = validate(tmp_path, {"a.yaml": "apiVersion: example.com/v1\nkind: Gadget\nmetadata: {name: a}\n"})
    assert (result.status, "Gadget" in str(result.json["notChecked"])) == (0, True)


def test_strict_makes_a_warning_fail(tmp_path):
    assert validate(tmp_path, {"job.yaml": JOB}, "--trainer", "2.5").status == 0
    assert validate(tmp_path, {"job.yaml": JOB}, "--trainer", "2.5", "--strict").status == 1


@pytest.mark.parametrize("arguments", [["nowhere.yaml"], ["--trainer", "new", "."], ["--colour"], ["--trainer", "2.3"]])
def test_what_cannot_run_exits_with_2_and_prints_no_result(tmp_path, arguments):
    result = trainops("validate", *arguments, cwd=example_project(tmp_path))
    assert (result.status, result.out, bool(result.err)) == (2, "", True)


def test_users_text_cannot_move_the_cursor_or_start_a_line(tmp_path):
    write_tree(tmp_path, {"job.yaml": JOB + '    "\\e[2J\\n::error::x": 1\n'})
    out = trainops("validate", "job.yaml", cwd=tmp_path).out
    assert ("unknown-field" in out, "\x1b" in out, "\n::" in out) == (True, False, False)
