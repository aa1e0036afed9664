import pytest

from tests.support.neighbours import IMAGE, REMOVE, changed, faults, report, workloads, written
from tests.support.projects import example_project, findings, load, trainops

PIPELINE = {
    "schemaVersion": "2.1.0",
    "sdkVersion": "kfp-2.14.3",
    "pipelineInfo": {"name": "prepare"},
    "root": {
        "inputDefinitions": {"parameters": {"gpus": {"parameterType": "STRING", "defaultValue": "2"}}},
        "dag": {
            "tasks": {
                "count": {"componentRef": {"name": "comp-count"}},
                "train": {
                    "componentRef": {"name": "comp-train"},
                    "inputs": {
                        "parameters": {
                            "rows": {"taskOutputParameter": {"producerTask": "count", "outputParameterKey": "total"}},
                            "channel": {"componentInputParameter": "gpus"},
                        }
                    },
                },
            }
        },
    },
    "components": {
        "comp-count": {
            "executorLabel": "exec-count",
            "outputDefinitions": {"parameters": {"total": {"parameterType": "NUMBER_INTEGER"}}},
        },
        "comp-train": {
            "executorLabel": "exec-train",
            "inputDefinitions": {"parameters": {"rows": {"parameterType": "NUMBER_DOUBLE"}}},
        },
    },
    "deploymentSpec": {
        "executors": {"exec-count": {"container": {"image": IMAGE}}, "exec-train": {"container": {"image": IMAGE}}}
    },
}
TRAIN, CONTAINER = "root dag tasks train", "deploymentSpec executors exec-train container"
ROWS = f"{TRAIN} inputs parameters rows"
ACCELERATOR = {"resourceType": "nvidia.com/gpu", "resourceCount": "{{$.inputs.parameters['channel']}}"}
DANGLING = "dangling-pipeline-reference"


def platform(executor="exec-train", **settings):
    return {"platforms": {"kubernetes": {"deploymentSpec": {"executors": {executor: settings}}}}}


@pytest.mark.parametrize(
    "edits",
    [
        {},
        {"schemaVersion": REMOVE, "schema_version": "2.1.0", f"{TRAIN} dependent_tasks": ["count"]},
        {f"{TRAIN} retryPolicy": {"maxRetryCount": "3"}, "defaultPipelineRoot": None},
        {ROWS: REMOVE, "components comp-train inputDefinitions parameters rows isOptional": True},
        {ROWS: REMOVE, f"{TRAIN} parameterIterator": {"itemInput": "rows", "items": {"raw": "[1]"}}},
    ],
)
def test_a_sound_pipeline_has_no_findings(tmp_path, edits):
    assert faults(written(tmp_path, changed(PIPELINE, edits), platform(imagePullPolicy="Always"))) == []


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ({"schemaVersion": "2.0.0"}, ("invalid-pipeline", "rejected", "schemaVersion: 2.0.0")),
        ({"root": REMOVE, "rooot": {}}, ("invalid-pipeline", "rejected", "rooot: {}")),
        ({f"{TRAIN} after": ["count"]}, ("invalid-pipeline", "rejected", "after:")),
        ({f"{TRAIN} after": [], "sdkVersion": "kfp-2.99.0"}, ("invalid-pipeline", "warning", "after: []")),
        ({f"{TRAIN} dependentTasks": "count"}, ("invalid-pipeline", "rejected", "dependentTasks: count")),
        ({f"{ROWS} componentInputParameter": "gpus"}, ("invalid-pipeline", "rejected", "taskOutputParameter:")),
        (
            {f"{CONTAINER} args": ["{{$.inputs.parameters['row']}}"]},
            (DANGLING, "error", "- '{{$.inputs.parameters[''row'']}}'"),
        ),
        ({f"{CONTAINER} imag": "x"}, ("invalid-pipeline", "error", "imag: x")),
        ({f"{CONTAINER} image": ""}, ("missing-image", "error", "exec-train:")),
        ({f"{TRAIN} componentRef name": "comp-x"}, (DANGLING, "error", "name: comp-x")),
        ({f"{TRAIN} dependentTasks": ["x"]}, (DANGLING, "error", "- x")),
        ({f"{ROWS} taskOutputParameter producerTask": "x"}, (DANGLING, "error", "producerTask: x")),
        ({f"{ROWS} taskOutputParameter outputParameterKey": "x"}, (DANGLING, "error", "outputParameterKey: x")),
        ({ROWS: {"componentInputParameter": "x"}}, (DANGLING, "error", "componentInputParameter: x")),
        ({"components comp-train executorLabel": "x"}, (DANGLING, "error", "executorLabel: x")),
        (
            {"root dag outputs parameters n valueFromParameter": {"producerSubtask": "x"}},
            (DANGLING, "error", "producerSubtask: x"),
        ),
        ({"root dag tasks count dependentTasks": ["train"]}, ("pipeline-cycle", "error", "count:")),
        (
            {"components comp-loop dag tasks again componentRef name": "comp-loop"},
            ("pipeline-cycle", "error", "comp-loop:"),
        ),
        ({ROWS: REMOVE}, ("pipeline-input-mismatch", "error", "train:")),
        ({ROWS: {"runtimeValue": {"constant": True}}}, ("pipeline-input-mismatch", "error", "rows:")),
        ({ROWS: {"componentInputParameter": "gpus"}}, ("pipeline-input-mismatch", "error", "rows:")),
        (
            {"components comp-count outputDefinitions parameters total parameterType": "LIST"},
            ("pipeline-input-mismatch", "error", "rows:"),
        ),
        (
            {f"{CONTAINER} resources resourceMemoryLimit": "4GB"},
            ("invalid-quantity", "error", "resourceMemoryLimit: 4GB"),
        ),
    ],
)
def test_a_fault_is_one_finding_at_its_line(tmp_path, edits, expected):
    assert faults(written(tmp_path, changed(PIPELINE, edits))) == [expected]


@pytest.mark.parametrize(
    ("document", "rule", "line"),
    [
        ({"platform": platform()["platforms"]}, "dropped-platform-spec", "platform:"),
        ({"platforms": {"k8s": {}}}, "dropped-platform-spec", "k8s: {}"),
        ({"platforms": {"kubernetes": {"deployment": {}}}}, "dropped-platform-spec", "deployment: {}"),
        (platform("exec-trian", imagePullPolicy="Always"), "dropped-platform-spec", "exec-trian:"),
        (platform(pvcMounts=[]), "invalid-pipeline", "pvcMounts: []"),
        (platform(pvcMount=[{"taskOutputParameter": {"producerTask": "x"}}]), DANGLING, "producerTask: x"),
    ],
)
def test_a_platform_document_that_would_not_take_effect_is_an_error(tmp_path, document, rule, line):
    assert faults(written(tmp_path, PIPELINE, document)) == [(rule, "error", line)]


def test_tasks_are_pod_sets_in_their_order_with_default_inputs(tmp_path):
    pipeline = changed(PIPELINE, {f"{CONTAINER} resources": {"accelerator": ACCELERATOR, "memoryLimit": 16.0}})
    path = written(tmp_path, pipeline, platform(nodeSelector={"labels": {"pool": "h100"}}))
    count, train = workloads(path)["PipelineVersion"].pod_sets
    assert (count.name, count.after, train.name, train.after) == ("count", (), "train", ("count",))
    assert train.spec["containers"][0]["resources"] == {"limits": {"memory": "16G", "nvidia.com/gpu": "2"}}
    assert train.spec["nodeSelector"] == {"pool": "h100"}


def test_what_only_a_run_can_tell_is_not_checked(tmp_path):
    pipeline = changed(PIPELINE, {f"{CONTAINER} image": "{{$.inputs.parameters['rows']}}"})
    assert "the pod of exec-train" in [each["what"] for each in report(written(tmp_path, pipeline))["notChecked"]]


def test_components_that_multiply_do_not_hang_the_check(tmp_path):
    edits = {"root dag tasks deep componentRef name": "comp-0", "components comp-40 executorLabel": "exec-count"}
    for depth in range(40):
        edits |= {f"components comp-{depth} dag tasks {task} componentRef name": f"comp-{depth + 1}" for task in "ab"}
    skipped = report(written(tmp_path, changed(PIPELINE, edits)))["notChecked"]
    assert "the pods of PipelineVersion/prepare" in [each["what"] for each in skipped]


def test_image_and_gpu_policies_apply_to_a_pipeline_in_an_overlay(tmp_path):
    project = example_project(
        tmp_path,
        """
        # policies/platform.yaml
        rules: {untrusted-registry: {allow: [registry.example.com/]}, too-many-gpus: {max: 1}}
        """,
    )
    edits = {f"{CONTAINER} image": "python:3.13", f"{CONTAINER} resources accelerator": ACCELERATOR}
    lines = written(project, changed(PIPELINE, edits), name="overlays/team/objects.yaml").read_text().splitlines()
    assert [(each["rule"], lines[each["line"] - 1].strip()) for each in findings(project)] == [
        ("untrusted-registry", "image: python:3.13"),
        ("too-many-gpus", "defaultValue: '2'"),
    ]


def test_a_stored_version_cannot_change_and_is_taken_by_the_real_server(tmp_path, apiserver):
    project = example_project(tmp_path)
    written(project, PIPELINE, platform(imagePullPolicy="Always"), name="overlays/team/objects.yaml")
    assert trainops("generate", cwd=project).status == 0
    stored = {body["kind"]: body for body in map(load, (project / "manifests/clusters/gpu/team").rglob("*.yaml"))}
    apiserver.install("pipelines-2.17.0")
    for kind in ("Pipeline", "PipelineVersion"):
        apiserver.apply(changed(stored[kind], {"metadata namespace": "default"}), dry_run=True).expect()
    before = written(tmp_path, *stored.values(), name="before.yaml")
    edited = written(tmp_path, changed(stored["PipelineVersion"], {f"spec pipelineSpec {CONTAINER} image": "x:1"}))
    assert faults(edited, "--previous", before) == [("immutable-field", "rejected", "pipelineSpec:")]
