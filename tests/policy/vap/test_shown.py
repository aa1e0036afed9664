"""A policy sees an object as the API server would hold it."""

import json
import re

import pytest
import yaml

from tests.policy.vap.support import context, objects
from trainops._predict.apiserver.admission_object import shown

SPACE = "admission-shown"
CLUSTER = f"""
apiVersion: v1
kind: LimitRange
metadata: {{name: defaults, namespace: {SPACE}}}
spec: {{limits: [{{type: Container, max: {{cpu: 64}}, min: {{memory: 1Mi}}}}]}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{name: puller, namespace: {SPACE}}}
imagePullSecrets: [{{name: registry}}]
automountServiceAccountToken: false
"""
POD = """
hostPID: false
hostUsers: true
nodeSelector: {}
priorityClassName: ""
initContainers: [{name: fetch, image: fetch, tty: false, args: []}]
containers:
  - name: node
    image: registry.example.com:5000/torch:2
    ports: [{containerPort: 29500}]
    env:
      - {name: EMPTY, value: ""}
      - {name: RANK, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
      - {name: CPUS, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
    resources: {limits: {nvidia.com/gpu: 8, memory: 2048Mi}, requests: {cpu: 0.5}}
    securityContext: {privileged: false, runAsUser: 0, capabilities: {}}
    readinessProbe: {httpGet: {port: 80}, initialDelaySeconds: 0}
    volumeMounts: [{name: shm, mountPath: /dev/shm, readOnly: false}]
  - {name: pinned, image: "a@sha256:0000000000000000000000000000000000000000000000000000000000000000"}
  - {name: floating, image: "a:latest"}
tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists}]
volumes:
  - {name: shm, emptyDir: {medium: Memory, sizeLimit: 1.5Gi}}
  - {name: bare}
  - {name: host, hostPath: {path: /data}}
  - {name: keys, secret: {secretName: keys}}
  - {name: claim, persistentVolumeClaim: {claimName: data, readOnly: false}}
  - {name: token, projected: {sources: [{serviceAccountToken: {path: token}}]}}
"""
LABELS = {"matchLabels": {"app": "a"}}
TEMPLATE = {"metadata": {"labels": {"app": "a"}}, "spec": yaml.safe_load(POD)}
BATCH = {"spec": TEMPLATE["spec"] | {"restartPolicy": "Never"}}
SMALL = {"containers": [{"name": "a", "image": "a:1", "ports": [{"containerPort": 80}]}]}
ROLE = {"kind": "Role", "name": "a", "apiGroup": "rbac.authorization.k8s.io"}
CLAIM = {"accessModes": ["ReadWriteOnce"], "storageClassName": "", "resources": {"requests": {"storage": "1024Mi"}}}
OBJECTS = {
    "pod": ("v1", "Pod", {"spec": TEMPLATE["spec"]}),
    "pod-on-host": ("v1", "Pod", {"spec": SMALL | {"hostNetwork": True, "serviceAccount": "puller"}}),
    "job": ("batch/v1", "Job", {"spec": {"template": BATCH}}),
    "parallel-job": ("batch/v1", "Job", {"spec": {"template": BATCH, "parallelism": 2}}),
    "cron": ("batch/v1", "CronJob", {"spec": {"schedule": "0 0 * * *", "jobTemplate": {"spec": {"template": BATCH}}}}),
    "deployment": ("apps/v1", "Deployment", {"spec": {"selector": LABELS, "template": TEMPLATE}}),
    "stateful": ("apps/v1", "StatefulSet", {"spec": {"selector": LABELS, "template": TEMPLATE}}),
    "daemon": ("apps/v1", "DaemonSet", {"spec": {"selector": LABELS, "template": TEMPLATE}}),
    "service": ("v1", "Service", {"spec": {"ports": [{"port": 80}]}}),
    "secret": ("v1", "Secret", {"stringData": {"a": "b"}}),
    "claim": ("v1", "PersistentVolumeClaim", {"spec": CLAIM}),
    "quota": ("v1", "ResourceQuota", {"spec": {"hard": {"requests.nvidia.com/gpu": 0, "requests.cpu": 2000}}}),
    "namespace": ("v1", "Namespace", {}),
    "network": ("networking.k8s.io/v1", "NetworkPolicy", {"spec": {"egress": [{"ports": [{"port": 53}]}]}}),
    "grant": (
        "rbac.authorization.k8s.io/v1",
        "RoleBinding",
        {"roleRef": ROLE, "subjects": [{"kind": "User", "name": "a"}]},
    ),
    "trainjob": ("trainer.kubeflow.org/v1alpha1", "TrainJob", {"spec": {"runtimeRef": {"name": "a"}}}),
}
# Drawn or allocated for each object, which no run here can foresee.
ALLOCATED = {
    "Job": ("selector",),
    "Service": ("clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"),
}


@pytest.fixture(scope="module")
def cluster(apiserver):
    apiserver.create_namespace(SPACE)
    bodies = list(yaml.safe_load_all(CLUSTER))
    for body in bodies:
        apiserver.create(body).expect()
    return bodies


@pytest.mark.parametrize("name", OBJECTS)
def test_the_view_is_what_the_server_holds(apiserver, cluster, name):
    api_version, kind, fields = OBJECTS[name]
    space = "" if kind == "Namespace" else SPACE
    body = {
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {"name": f"shown-{name}", "labels": {"a": "b"}},
    } | fields
    held = apiserver.create(body, dry_run=True, namespace=SPACE).expect()
    held = json.loads(re.sub(r"kube-api-access-\w{5}", "kube-api-access-xxxxx", json.dumps(held)))
    view = json.loads(json.dumps(shown(objects(body)[0], space, context(cluster))))
    for key in ALLOCATED.get(kind, ()):
        del held["spec"][key]
    if kind == "Job":
        labels = held["spec"]["template"]["metadata"]["labels"]
        labels |= {key: re.sub(r"\w", "0", labels[key]) for key in labels if key.endswith("controller-uid")}
    assert view["metadata"]["labels"] == held["metadata"]["labels"]
    assert view | {"metadata": None, "status": None} == held | {"metadata": None, "status": None}
