"""Where trainops means to differ from kustomize. Each test also shows what the real program does instead."""

import pytest
import yaml

from tests.support import projects
from tests.support.kustomizations import TRAINER, built, compose, kustomize, pod_of, said
from tests.support.objects import write_tree
from tests.support.projects import JOB, example_project, findings, trainops
from trainops._documents.paths import dig

RUNTIME, RESNET = "ClusterTrainingRuntime/torch", "TrainJob/resnet"


def theirs(root, kind):
    return next(each for each in kustomize(root) if each["kind"] == kind)


def patching_the_node(container):
    job = f"{{spec: {{template: {{spec: {{containers: [{{name: node, {container}}}]}}}}}}}}"
    return f"""
        resources: [runtime.yaml]
        patches:
          - patch: |
              {TRAINER}
              kind: ClusterTrainingRuntime
              metadata: {{name: torch}}
              spec: {{template: {{spec: {{replicatedJobs: [{{name: node, template: {job}}}]}}}}}}
        """


def test_lists_merge_by_their_keys_with_new_items_last(tmp_path):
    runtime = built(tmp_path, patching_the_node("env: [{name: C, value: $(A)}, {name: B, value: b}]"))[RUNTIME]
    assert [job["name"] for job in runtime["spec"]["template"]["spec"]["replicatedJobs"]] == ["prepare", "node"]
    (node,) = pod_of(runtime)["spec"]["containers"]
    assert node["image"] == "torch:1"
    assert [tuple(each.values()) for each in node["env"]] == [("A", "a"), ("B", "b"), ("C", "$(A)")]
    assert "image" not in pod_of(theirs(tmp_path, "ClusterTrainingRuntime"))["spec"]["containers"][0]


@pytest.mark.parametrize(
    ("env", "names"), [("[{$patch: replace}, {name: C}]", ["C"]), ("[{name: A, $patch: delete}]", ["B"])]
)
def test_directives_work_in_those_lists(tmp_path, env, names):
    runtime = built(tmp_path, patching_the_node(f"env: {env}"))[RUNTIME]
    assert [each["name"] for each in pod_of(runtime)["spec"]["containers"][0]["env"]] == names
    assert "$patch" in repr(kustomize(tmp_path))


def test_a_number_stays_a_number_unless_the_schema_wants_the_text_that_it_replaces(tmp_path):
    job = built(
        tmp_path,
        f"""
        resources: [job.yaml]
        patches:
          - target: {{kind: TrainJob}}
            patch: "{{kind: A, spec: {{trainer: {{numProcPerNode: 4, env: [{{name: A, value: 2}}]}}}}}}"
        # job.yaml
        {TRAINER}
        kind: TrainJob
        metadata: {{name: resnet}}
        spec: {{trainer: {{numProcPerNode: "auto", env: [{{name: A, value: "1"}}]}}}}
        """,
        trainer=1,
    )[RESNET]
    assert job["spec"]["trainer"] == {"numProcPerNode": 4, "env": [{"name": "A", "value": "2"}]}


def test_a_supplied_crd_gives_keys_scope_and_pods(tmp_path):
    crd = """
        # crds/servers.yaml
        apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata: {name: servers.example.com}
        spec:
          group: example.com
          scope: Cluster
          names: {kind: Server, plural: servers}
          versions:
            - name: v1
              served: true
              storage: true
              schema:
                openAPIV3Schema:
                  type: object
                  properties:
                    spec:
                      type: object
                      properties:
                        pod:
                          type: object
                          properties:
                            metadata: {type: object, x-kubernetes-preserve-unknown-fields: true}
                            spec:
                              type: object
                              properties:
                                containers:
                                  type: array
                                  x-kubernetes-list-type: map
                                  x-kubernetes-list-map-keys: [name]
                                  items: {type: object, properties: {name: {type: string}, image: {type: string}}}
        """
    overlay = """
        {apiVersion: example.com/v1, kind: Server, metadata: {name: s}, spec: {pod: {spec: {containers: [{name: a}]}}}}
        # overlays/team/kustomization.yaml
        labels: [{pairs: {team: vision}, includeTemplates: true}]
        patches: [{target: {kind: Server}, patch: "{kind: A, spec: {pod: {spec: {containers: [{name: b}]}}}}"}]
        """
    project = example_project(tmp_path, crd, overlay)
    result = trainops("generate", cwd=project)
    assert result.status == 0, result.out
    (server,) = yaml.safe_load_all(next(project.glob("manifests/clusters/gpu/team/*")).read_text())
    assert "namespace" not in server["metadata"]
    assert server["spec"]["pod"] == {
        "metadata": {"labels": {"team": "vision"}},
        "spec": {"containers": [{"name": "a"}, {"name": "b"}]},
    }


@pytest.mark.parametrize(
    "header",
    [
        f"{TRAINER}, kind: ClusterTrainingRuntime",
        "apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue",
        "apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy",
    ],
)
def test_a_cluster_scoped_kind_gets_no_namespace(tmp_path, header):
    text = f"namespace: vision\nresources: [job.yaml, a.yaml]\n# a.yaml\n{{{header}, metadata: {{name: a}}}}"
    namespaces = {
        body["metadata"]["name"]: body["metadata"].get("namespace") for body in built(tmp_path, text).values()
    }
    assert namespaces == {"resnet": "vision", "a": None}
    assert {each["metadata"]["namespace"] for each in kustomize(tmp_path)} == {"vision"}


def test_a_prefix_and_suffix_reach_the_runtime_reference(tmp_path):
    ours = built(tmp_path, "{namePrefix: a-, nameSuffix: -z, resources: [runtime.yaml, job.yaml]}")
    assert ours["TrainJob/a-resnet-z"]["spec"]["runtimeRef"] == {"name": "a-torch-z"}
    assert theirs(tmp_path, "TrainJob")["spec"]["runtimeRef"] == {"name": "torch"}


@pytest.mark.parametrize("others", ["", ", local.yaml"])
def test_a_reference_to_a_runtime_of_another_build_or_kind_stays(tmp_path, others):
    local = f"# local.yaml\n{{{TRAINER}, kind: TrainingRuntime, metadata: {{name: torch}}}}"
    ours = built(tmp_path, f"namePrefix: a-\nresources: [job.yaml{others}]\n{local}")
    assert ours["TrainJob/a-resnet"]["spec"]["runtimeRef"] == {"name": "torch"}


def test_a_prefix_reaches_queue_labels(tmp_path):
    ours = built(
        tmp_path,
        """
        namePrefix: a-
        resources: [job.yaml, queues.yaml]
        labels: [{pairs: {kueue.x-k8s.io/queue-name: gpus}}]
        # queues.yaml
        {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: gpus}, spec: {clusterQueue: all}}
        ---
        {apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: all}}
        """,
    )
    assert ours["TrainJob/a-resnet"]["metadata"]["labels"]["kueue.x-k8s.io/queue-name"] == "a-gpus"
    assert ours["LocalQueue/a-gpus"]["spec"] == {"clusterQueue": "a-all"}
    assert theirs(tmp_path, "TrainJob")["metadata"]["labels"]["kueue.x-k8s.io/queue-name"] == "gpus"


def test_a_hash_reaches_a_runtimes_pods(tmp_path):
    ours = built(tmp_path, "resources: [runtime.yaml]\nconfigMapGenerator: [{name: settings, literals: [k=v]}]")
    path = ("spec", "containers", 0, "envFrom", 0, "configMapRef", "name")
    assert dig(pod_of(ours[RUNTIME]), *path) == "settings-bdg947hgcc"
    assert dig(pod_of(theirs(tmp_path, "ClusterTrainingRuntime")), *path) == "settings"


VOLUMES = "volumes: [{name: v, secret: {secretName: token}}]"


@pytest.mark.parametrize(
    "spec",
    [
        "trainer: {env: [{name: A, valueFrom: {secretKeyRef: {name: token, key: k}}}]}",
        "initializer: {model: {secretRef: {name: token}}}",
        f"podSpecOverrides: [{{{VOLUMES}}}]",
        f"podTemplateOverrides: [{{spec: {{{VOLUMES}}}}}]",
        "runtimePatches: [{trainingRuntimeSpec: {template: {spec: {replicatedJobs: "
        f"[{{template: {{spec: {{template: {{spec: {{{VOLUMES}}}}}}}}}}}]}}}}}}}}]",
    ],
)
def test_a_hash_reaches_a_job_and_its_patches(tmp_path, spec):
    job = f"# job.yaml\n{{{TRAINER}, kind: TrainJob, metadata: {{name: resnet}}, spec: {{{spec}}}}}"
    ours = built(tmp_path, f"resources: [job.yaml]\nsecretGenerator: [{{name: token, literals: [k=v]}}]\n{job}")
    expected = repr(yaml.safe_load(spec)).replace("token", "token-ftgtgc4t9f")
    assert repr(ours[RESNET]["spec"]) == expected
    assert theirs(tmp_path, "TrainJob")["spec"] == yaml.safe_load(spec)


def test_images_reach_the_trainer_and_the_runtime(tmp_path):
    images = "images: [{name: resnet, newTag: '2'}, {name: torch, tagSuffix: -cuda}]"
    ours = built(tmp_path, f"resources: [runtime.yaml, job.yaml]\n{images}")
    assert ours[RESNET]["spec"]["trainer"]["image"] == "resnet:2"
    assert pod_of(ours[RUNTIME])["spec"]["containers"][0]["image"] == "torch:1-cuda"
    assert theirs(tmp_path, "TrainJob")["spec"]["trainer"]["image"] == "resnet:1"


LABELS = "labels: [{pairs: {team: vision}, includeTemplates: true}]\n"


def test_pod_labels_and_annotations_reach_every_pod_of_a_runtime(tmp_path):
    ours = built(tmp_path, LABELS + "commonAnnotations: {owner: ada}\nresources: [runtime.yaml, job.yaml]")
    for job in ("prepare", "node"):
        assert pod_of(ours[RUNTIME], job)["metadata"] == {"labels": {"team": "vision"}, "annotations": {"owner": "ada"}}
    assert "runtimePatches" not in ours[RESNET]["spec"]
    assert "metadata" not in pod_of(theirs(tmp_path, "ClusterTrainingRuntime"))


def test_plain_labels_stay_off_the_pods(tmp_path):
    ours = built(tmp_path, "labels: [{pairs: {team: vision}}]\nresources: [runtime.yaml]")
    assert "metadata" not in pod_of(ours[RUNTIME])


def test_a_job_on_a_shared_runtime_labels_its_pods_by_a_patch(tmp_path):
    (patch,) = built(tmp_path, LABELS + "resources: [job.yaml]")[RESNET]["spec"]["runtimePatches"]
    assert patch["manager"] == "trainops/labels"
    assert pod_of({"spec": patch["trainingRuntimeSpec"]}) == {"metadata": {"labels": {"team": "vision"}}}
    on_oldest = compose(tmp_path, LABELS + "resources: [job.yaml]", trainer=0)
    assert said(on_oldest) == ["label-misses-pods kustomization.yaml:1:11"]


def test_a_json_patch_may_name_list_items(tmp_path):
    node = "/spec/template/spec/replicatedJobs/[name=node]/template/spec/template/spec/containers/[name=node]"
    ours = built(
        tmp_path,
        f"""
        resources: [runtime.yaml]
        patches:
          - target: {{name: torch}}
            patch: |
              - {{op: remove, path: "{node}/env/[name=A]"}}
              - {{op: add, path: "{node}/env/[name=B]", value: {{name: C}}}}
        """,
    )
    assert [each["name"] for each in pod_of(ours[RUNTIME])["spec"]["containers"][0]["env"]] == ["C", "B"]
    assert kustomize(tmp_path) is None


UNMATCHED = {
    "unmatched-patch": "patches: [{target: {name: resnte}, patch: '{kind: A, metadata: {name: a}}'}]",
    "unmatched-image": "images: [{name: registry.example.com/ml/resnte, newTag: '2'}]",
}


@pytest.mark.parametrize("rule", UNMATCHED)
def test_what_matches_nothing_is_a_warning_in_build_and_an_error_in_a_project(tmp_path, rule):
    project = example_project(tmp_path, f"{JOB}# overlays/team/kustomization.yaml\n{UNMATCHED[rule]}")
    result = trainops("build", "overlays/team", cwd=project)
    assert result.status == 0
    assert "warning" in result.err
    assert rule in result.err
    assert list(yaml.safe_load_all(result.out)) == kustomize(project / "overlays/team", recorded=False)
    (found,) = findings(project)
    assert (found["rule"], found["severity"], found["line"]) == (rule, "error", 1)
    assert "resnet`?" in found["help"]


@pytest.mark.parametrize(("name", "rules"), [("resnet", []), ("other", ["unmatched-patch"])])
def test_a_shared_patch_need_only_match_in_one_overlay(tmp_path, name, rules):
    shared = f"""
        # clusters/gpu.yaml
        components: [shared]
        # shared/kustomization.yaml
        kind: Component
        patches: [{{target: {{name: {name}}}, patch: '{{kind: A, metadata: {{labels: {{a: b}}}}}}'}}]
        """
    assert [each["rule"] for each in findings(example_project(tmp_path, JOB, shared))] == rules


@pytest.mark.parametrize(
    "entry", ["- {name: a, newTag: b}  # trainops: optional", "# trainops: optional\n- name: a\n  newTag: b"]
)
def test_an_entry_may_be_marked_optional(tmp_path, entry):
    composition = compose(tmp_path, f"resources: [job.yaml]\nimages:\n{entry}\n- {{name: c, newTag: b}}")
    assert [each.message for each in composition.unmatched] == ["no container has the image `c`"]


def test_labels_that_put_training_pods_behind_a_service_draw_a_warning(tmp_path):
    service = "{apiVersion: v1, kind: Service, metadata: {name: hook}, spec: {ports: [{port: 443}]}}"
    kustomization = "labels: [{includeSelectors: true, pairs: {role: controller}}]\nresources: [all.yaml]"
    write_tree(tmp_path, {"kustomization.yaml": kustomization, "all.yaml": f"{projects.RUNTIME}---\n{service}"})
    assert "stand behind `Service/hook`" in projects.trainops("build", tmp_path).err


def test_a_kind_without_namespaces_does_not_keep_a_placeholder_for_one(tmp_path):
    queue = "{apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: a, namespace: placeholder}}"
    write_tree(tmp_path, {"kustomization.yaml": "namespace: prod\nresources: [all.yaml]", "all.yaml": queue})
    assert yaml.safe_load(projects.trainops("build", tmp_path).out)["metadata"] == {"name": "a"}
