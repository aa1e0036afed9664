import base64
import http.client
import ssl
import textwrap

import pytest
import yaml

from tests.live.helpers import apply_all, grant_guest, http_server, kubeconfig
from tests.support import needs
from tests.support.apiserver import JOBSET, KUEUE, TRAINER, private_server
from tests.support.projects import JOB, OBJECTS, RUNTIME, edit, example_project, findings, load, trainops, tree
from trainops._live.cluster.client import PAGE_SIZE

CLUSTER, IMPORTED = "clusters/gpu.yaml", "clusters/gpu/imported.yaml"
PASSWORD = "hunter2-hunter2"
MANY = PAGE_SIZE + 7
WRITTEN = """\
# The big one.
apiVersion: trainops/v1
kind: Cluster
name: gpu
kubernetes: 1.30 # upgraded each spring
trainer: "2.1"
overlays:
  - overlays/*   # every team
components: []
nodePools:
  # It scales.
  - name: big
    nodes: 16 # the autoscaler's most
    labels: {pool: h100}
    allocatable: {cpu: 188, memory: 100Gi, nvidia.com/gpu: 8}
  - {name: spot, nodes: 4, labels: {pool: spot}}
existing:
  - {kind: Secret, namespace: team, name: later-*} # made by hand
"""
ON_THE_CLUSTER = f"""\
{RUNTIME}---
{RUNTIME.replace("torch-distributed", "vendor")}---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {{name: h100}}
spec: {{nodeLabels: {{pool: h100}}, tolerations: [{{key: nvidia.com/gpu, operator: Exists}}]}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {{name: shared}}
spec:
  namespaceSelector: {{}}
  resourceGroups:
    - coveredResources: [nvidia.com/gpu]
      flavors: [{{name: h100, resources: [{{name: nvidia.com/gpu, nominalQuota: 16}}]}}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {{name: training, namespace: team}}
spec: {{clusterQueue: shared}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {{name: compute, namespace: team}}
spec: {{hard: {{requests.nvidia.com/gpu: 64}}}}
---
apiVersion: v1
kind: Secret
metadata:
  name: hub
  namespace: team
  annotations: {{kubectl.kubernetes.io/last-applied-configuration: '{{"stringData": {{"token": "{PASSWORD}"}}}}'}}
stringData: {{token: {PASSWORD}}}
---
apiVersion: v1
kind: Secret
metadata: {{name: not-ours, namespace: default}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{name: kueue}}
spec:
  selector: {{matchLabels: {{app: kueue}}}}
  template:
    metadata: {{labels: {{app: kueue}}}}
    spec: {{containers: [{{name: manager, image: registry.example.com/kueue/kueue:v0.19.2}}]}}
"""
NEEDS_SECRET = JOB + "    env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: hub, key: token}}}]\n"


def node(name, labels, allocatable, taints=()):
    metadata = {"name": name, "labels": {"kubernetes.io/hostname": name, **labels}}
    status = {"allocatable": allocatable, "capacity": allocatable}
    return {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "spec": {"taints": taints}, "status": status}


@pytest.fixture(scope="module")
def server():
    needs.module("kubernetes")
    needs.module("ruamel.yaml")
    with private_server(TRAINER, JOBSET, KUEUE) as server:
        server.create_namespace("team")
        apply_all(server, ON_THE_CLUSTER)
        for number in range(3):
            labels = {"pool": "h100", "topology.kubernetes.io/zone": f"zone-{number}"}
            sizes = {"cpu": "191500m", "memory": f"{1900 * 2**20 + number}Ki", "nvidia.com/gpu": "8", "pods": "110"}
            server.create(
                node(f"g{number}", labels, sizes, [{"key": "nvidia.com/gpu", "effect": "NoSchedule"}])
            ).expect()
        for number in range(MANY):
            server.create(node(f"c{number}", {"pool": "cpu"}, {"cpu": "8", "memory": "32Gi"})).expect()
            secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": f"many-{number}"}}
            server.create(secret, namespace="team").expect()
        grant_guest(server, "team", ["list"], ["resourcequotas"])
        yield server


@pytest.fixture
def project(tmp_path):
    folder = example_project(tmp_path / "project", JOB)
    (folder / CLUSTER).write_text(WRITTEN)
    return folder


def imports(project, config, *flags, cluster="gpu"):
    named = ("--cluster", cluster) if cluster else ()
    return trainops("cluster", "import", "--context", "local", "--kubeconfig", config, *named, *flags, cwd=project)


def existing(project, path=IMPORTED):
    documents = list(yaml.safe_load_all((project / path).read_text()))
    entries = [entry for each in documents for entry in (each if isinstance(each, list) else [each])]
    return {(each["kind"], each.get("metadata", each)["name"]) for each in entries}


def rules(project):
    return [finding["rule"] for finding in findings(project) if finding["severity"] == "error"]


def test_a_refresh_brings_the_facts_and_keeps_what_a_person_wrote(server, project):
    result = imports(project, server.kubeconfig)
    assert result.status == 0
    text, cluster = (project / CLUSTER).read_text(), load(project / CLUSTER)
    assert (cluster["kubernetes"], cluster["trainer"], cluster["kueue"]) == ("1.34", "2.3", "0.19.2")
    big, spot, cpu = cluster["nodePools"]
    assert big == {
        "name": "big",
        "nodes": 16,
        "labels": {"pool": "h100"},
        "taints": [{"key": "nvidia.com/gpu", "effect": "NoSchedule"}],
        "allocatable": {"cpu": 188, "memory": "1900Gi", "nvidia.com/gpu": 8, "pods": 110},
    }
    assert spot == {"name": "spot", "nodes": 4, "labels": {"pool": "spot"}}
    assert "no node belongs to `spot`" in result.err
    assert cpu == {"name": "cpu", "nodes": MANY, "labels": {"pool": "cpu"}, "allocatable": {"cpu": 8, "memory": "32Gi"}}
    kept = (
        "# The big one.\n",
        "  - overlays/*   # every team\n",
        "components: []\n",
        "  # It scales.\n  - name: big\n",
    )
    assert [line for line in (*kept, "nodes: 16 # the", "later-*} # made by hand\n") if line not in text] == []
    assert 'kubernetes: "1.34" # upgraded each spring\n' in text
    found = existing(project)
    assert {name for kind, name in found if kind == "Secret"} == {"hub", *(f"many-{n}" for n in range(MANY))}
    assert {each for each in found if each[0] != "Secret"} == {
        ("Namespace", "team"),
        ("ClusterTrainingRuntime", "vendor"),  # and not the one that the project generates
        ("ClusterQueue", "shared"),
        ("LocalQueue", "training"),
        ("ResourceFlavor", "h100"),
        ("ResourceQuota", "compute"),
    }
    assert sorted(path.name.partition(".")[0] for path in (project / "clusters/gpu/crds").iterdir()) == [
        *("clustertrainingruntimes", "jobsets", "trainingruntimes", "trainjobs")
    ]


def test_checks_use_what_was_imported(server, project):
    job = NEEDS_SECRET.replace("torch-distributed", "vendor").replace(
        "  name: resnet\n", "  name: resnet\n  labels: {kueue.x-k8s.io/queue-name: training}\n"
    )
    (project / OBJECTS).write_text(job + "    numNodes: 2\n    resourcesPerNode: {limits: {nvidia.com/gpu: 8}}\n")
    assert "missing-runtime" in rules(project)
    imports(project, server.kubeconfig)
    assert rules(project) == []
    edit(project / OBJECTS, "numNodes: 2", "numNodes: 3")
    assert rules(project) == ["exceeds-queue-quota"]


def test_check_fails_only_while_the_files_are_out_of_date_and_writes_nothing(server, project):
    before = tree(project)
    result = imports(project, server.kubeconfig, "--check")
    assert (result.status, tree(project)) == (1, before)
    assert f"would update {CLUSTER}" in result.out
    imports(project, server.kubeconfig)
    imported = tree(project)
    assert imports(project, server.kubeconfig, "--check").status == 0
    (project / IMPORTED).write_bytes(imported[IMPORTED] + b"<<<<<<< HEAD\n[\n")
    assert imports(project, server.kubeconfig, "--check").status == 1
    assert (imports(project, server.kubeconfig).status, tree(project)) == (0, imported)


def test_it_only_reads_and_no_secret_is_ever_sent(server, project, tmp_path):
    methods, replies = set(), []

    def relay(request, _):
        context = ssl.create_default_context(cafile=server.certificate)
        connection = http.client.HTTPSConnection("127.0.0.1", server.port, context=context)
        connection.request(request.command, request.path, headers=dict(request.headers))
        reply = connection.getresponse()
        methods.add(request.command)
        replies.append(reply.read())
        connection.close()
        return reply.status, replies[-1]

    with http_server(relay) as port:
        result = imports(project, kubeconfig(tmp_path, f"http://127.0.0.1:{port}", {"token": server.token}))
    assert (result.status, methods) == (0, {"GET"})
    assert ("Secret", "hub") in existing(project)
    assert not any(
        form in reply for reply in replies for form in (PASSWORD.encode(), base64.b64encode(PASSWORD.encode()))
    )


def test_a_user_with_few_rights_is_told_what_goes_unchecked_and_gets_no_false_error(server, project):
    (project / OBJECTS).write_text(NEEDS_SECRET)
    result = imports(project, server.guest_kubeconfig)
    assert result.status == 0
    assert "listing Secret objects in team is forbidden: references to a Secret will go unchecked" in result.err
    assert "listing Node objects is forbidden" in result.err
    assert "reading the CRDs" in result.err
    assert "ResourceQuota" not in result.err
    assert ("ResourceQuota", "compute") in existing(project)
    assert load(project / CLUSTER)["trainer"] == "2.3"
    assert "missing-reference" not in rules(project)


def test_a_user_with_few_rights_loses_nothing_that_another_imported(server, project):
    imports(project, server.kubeconfig)
    before, known = tree(project), existing(project)
    result = imports(project, server.guest_kubeconfig)
    assert "what was last imported is kept" in result.err
    assert existing(project) == known
    assert tree(project) == before


def test_a_new_cluster_is_named_after_its_context_and_deploys_nothing_yet(server, project):
    result = imports(project, server.kubeconfig, cluster=None)
    cluster = load(project / "clusters/local.yaml")
    assert (result.status, cluster["overlays"]) == (0, [])
    assert [(pool["name"], pool["nodes"]) for pool in cluster["nodePools"]] == [("cpu", MANY), ("h100", 3)]
    assert ("LocalQueue", "training") in existing(project, "clusters/local/imported.yaml")
    assert "no overlays yet" in result.err
    assert (project / CLUSTER).read_text() == WRITTEN


def test_a_fault_in_the_file_is_reported_at_its_line_and_nothing_is_written(server, project):
    edit(project / CLUSTER, "nodes: 4", "nodez: 4")
    before = tree(project)
    result = imports(project, server.kubeconfig)
    assert (result.status, tree(project)) == (1, before)
    assert f"{CLUSTER}:16:" in result.err


def test_a_file_of_somebody_else_is_never_replaced(server, project):
    (project / IMPORTED).parent.mkdir()
    (project / IMPORTED).write_text("- {kind: Secret, name: mine}\n")
    before = tree(project)
    result = imports(project, server.kubeconfig)
    assert (result.status, tree(project)) == (2, before)
    assert f"{IMPORTED} is in the way" in result.err


def test_trainers_release_and_gates_come_from_its_controller(server, project):
    controller = """
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: trainer-config, namespace: default}
        data: {config.yaml: "featureGates: {OptimizationJob: true, TrainJobDynamicResourceAllocation: true}"}
        ---
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: trainer, namespace: default}
        spec:
          selector: {matchLabels: {app: trainer}}
          template:
            metadata: {labels: {app: trainer}}
            spec:
              volumes: [{name: config, configMap: {name: trainer-config}}]
              containers:
                - name: manager
                  image: registry.example.com/trainer-controller-manager:v2.4.0
                  args: ["--feature-gates=TrainJobStatus=true,TrainJobDynamicResourceAllocation=false"]
    """
    apply_all(server, textwrap.dedent(controller))
    assert imports(project, server.kubeconfig).status == 0
    cluster = load(project / CLUSTER)
    assert (cluster["trainer"], cluster["trainerFeatureGates"]) == ("2.4", ["OptimizationJob", "TrainJobStatus"])
