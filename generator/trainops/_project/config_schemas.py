"""The shapes of our own files, in JSON Schema. The same data checks them and is exported for editors."""

from __future__ import annotations

from trainops._documents.paths import Json
from trainops._k8s.kinds import JOB_KINDS

API_VERSION = "trainops/v1"


def text(description: str = "", **more: object) -> Json:
    return {"type": "string", "minLength": 1, **({"description": description} if description else {}), **more}


def choice(description: str, *values: str) -> Json:
    return text(description, enum=list(values))


def flag(description: str) -> Json:
    return {"type": "boolean", "description": description}


def count(description: str) -> Json:
    return {"type": "integer", "minimum": 0, "description": description}


def version(description: str) -> Json:
    return {"type": ["string", "number"], "format": "version", "description": description}


def listing(description: str, items: Json | None = None) -> Json:
    return {"type": "array", "description": description, "items": items or text()}


def table(description: str, values: Json) -> Json:
    return {"type": "object", "description": description, "additionalProperties": values}


def record(properties: Json, required: tuple[str, ...] = ()) -> Json:
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


def described(description: str, shape: Json) -> Json:
    return shape | {"description": description}


def document(kind: str, properties: Json, required: tuple[str, ...] = ()) -> Json:
    head = {
        "apiVersion": choice("The format of this file.", API_VERSION),
        "kind": choice("What this file describes.", kind),
        "metadata": {"type": "object", "description": "A name, labels and annotations, as on any object."},
    }
    return record(head | properties, ("apiVersion", "kind", *required))


QUANTITY: Json = {"type": ["string", "number"], "format": "quantity"}
_SCALAR: Json = {"type": ["string", "number", "boolean"]}

ARGOCD = record(
    {
        "repoURL": text("The repository that Argo CD reads. Without it no Applications are generated."),
        "targetRevision": text("The branch or tag to sync. Default: HEAD."),
        "path": text("The project's folder in the repository. Default: found from the checkout."),
        "namespace": text("Where Argo CD runs. Default: argocd."),
        "project": text("An AppProject of your own, instead of a generated one. May use {cluster} and {overlay}."),
        "name": text("The pattern of Application names. Default: {cluster}-{overlay}."),
        "patches": listing("Patches on the generated objects, as in a kustomization.", {"type": "object"}),
        "serverSideDiff": flag("Set it to false to unfreeze an Application whose edit was refused. Default: true."),
    }
)
_PROJECT_ARGOCD = record(
    ARGOCD["properties"]
    | {"root": text("The name of the root Application and its AppProject. Default: trainops.", format="dns-subdomain")}
)
_TRAINER_CHART = record(
    {
        "repoURL": text("The Helm repository that has the chart kubeflow-trainer. An OCI one goes without `oci://`."),
        "version": text("The chart's version. Default: the first of the cluster's Trainer release."),
        "namespace": text("Default: kubeflow-system."),
        "values": {"type": "object", "description": "The chart's values."},
    },
    ("repoURL",),
)
_CLUSTER_ARGOCD = record(
    ARGOCD["properties"] | {"installTrainer": _TRAINER_CHART | {"description": "Have Argo CD install Trainer there."}}
)

PROJECT = document(
    "Project",
    {
        "requires": text("The trainops versions that may generate this project, such as >=0.2,<0.3."),
        "output": text("The folder of generated files. Default: manifests."),
        "onChange": choice("What an edit that the cluster would refuse means.", "fail", "keep", "rerun"),
        "argocd": described("The Applications that are generated.", _PROJECT_ARGOCD),
        "provides": listing(
            "Objects that a controller makes from another object.",
            record(
                {
                    "kind": text("The kind that the controller watches."),
                    "creates": text("The kind that it makes."),
                    "name": text("The field that holds the name. Default, and if that is unset: metadata.name."),
                },
                ("kind", "creates"),
            ),
        ),
        "kustomize": described(
            "What kustomizations may do.",
            record(
                {
                    "fallback": flag("Hand Helm charts, remote bases and plugins to the kustomize program."),
                    "arguments": listing("Flags for that program, such as --enable-helm."),
                    "loadRestrictor": choice("Whether a file may lie outside its kustomization.", "rootOnly", "none"),
                }
            ),
        ),
    },
)

_EXCLUDE = {"anyOf": [text(), listing("")], "description": "Names or paths of overlays to leave out; * matches."}
_OVERLAY = record(
    {
        "path": text("A folder with a kustomization; * matches."),
        "name": text("Default: what * matched, or else the last folder."),
        "exclude": _EXCLUDE,
        "namespaces": listing("All that the overlay may write to; * matches, and {overlay} is its name."),
        "clusterResources": listing("Cluster-scoped objects that it may emit beside those, as Kind or Kind/name."),
        "components": listing("Components applied after the team's own work."),
        "argocd": described("This overlay's Application.", ARGOCD),
    }
)
_TAINT = record(
    {
        "key": text("As on the node."),
        "value": described("As on the node.", _SCALAR),
        "effect": choice("As on the node.", "NoSchedule", "PreferNoSchedule", "NoExecute"),
    },
    ("key", "effect"),
)
_NODE_POOL = record(
    {
        "name": text("What findings call the pool."),
        "nodes": count("The most nodes that the pool can scale to."),
        "labels": table("Labels that every node has.", _SCALAR),
        "taints": listing("Taints that every node has.", _TAINT),
        "allocatable": table("What one node offers to pods.", QUANTITY),
        "hourlyPrice": {"type": "number", "minimum": 0, "description": "What one node costs for an hour."},
    },
    ("name", "nodes"),
)
EXISTING_NAME = record(
    {
        "kind": text("Such as Secret."),
        "name": text("* matches."),
        "namespace": text("* matches. Default: any."),
        "apiVersion": text("Default: any."),
    },
    ("kind", "name"),
)
CLUSTER = document(
    "Cluster",
    {
        "name": text("Also Argo CD's destination name, unless `server` is given.", format="dns-subdomain"),
        "server": text("The API server's URL, as Argo CD knows it."),
        "kubernetes": version("The Kubernetes release."),
        "trainer": version("The Kubeflow Trainer release."),
        "trainerFeatureGates": listing("Trainer's feature gates that are on."),
        "kueue": version("The Kueue release, if Kueue runs there. Give its patch number too."),
        "kueueConfig": described(
            "What matters here of Kueue's own configuration.",
            record(
                {
                    "manageJobsWithoutQueueName": flag("As in Kueue's configuration."),
                    "excludeResourcePrefixes": listing("Resources that Kueue does not charge."),
                    "quotaCheckStrategy": choice("As in Kueue's configuration.", "BlockUndeclared", "IgnoreUndeclared"),
                    "deviceClassMappings": listing(
                        "The names under which Kueue charges devices from resource claims.",
                        record(
                            {
                                "name": text("The resource, as a ClusterQueue covers it."),
                                "deviceClassNames": listing("The DeviceClasses that count as it."),
                            },
                            ("name", "deviceClassNames"),
                        ),
                    ),
                    "transformations": listing(
                        "Resources that Kueue charges as others.",
                        record(
                            {
                                "input": text("The resource that pods ask for."),
                                "strategy": choice("Whether it is charged too.", "Retain", "Replace"),
                                "outputs": table("What one of it is charged as.", QUANTITY),
                            },
                            ("input",),
                        ),
                    ),
                }
            ),
        ),
        "overlays": listing("What is deployed there.", {"anyOf": [text(), _OVERLAY]}),
        "exclude": _EXCLUDE,
        "components": listing("Components for every overlay, applied after the team's own work."),
        "registryMirrors": table("For a prefix of images' full names, such as docker.io, what replaces it.", text()),
        "nodePools": listing("The nodes, for checks of fit.", _NODE_POOL),
        "extendedResourceToleration": flag("That admission plugin is on: a pod tolerates the taints of its devices."),
        "existing": listing(
            "What is on the cluster but not made here: names, or files of names and whole objects.",
            {"anyOf": [text(), EXISTING_NAME]},
        ),
        "argocd": described("This cluster's Applications.", _CLUSTER_ARGOCD),
    },
    ("name", "kubernetes", "trainer", "overlays"),
)

SEVERITY = choice("", "error", "warning", "off")
_WAIVER = record(
    {
        "rule": text("The name of the rule."),
        "reason": text("Why this is acceptable."),
        "cluster": text("* matches."),
        "overlay": text("* matches."),
        "object": text("Kind/name; * matches."),
        "policy": text("For an admission policy's findings, that policy's name."),
        "expires": text("The last day on which it waives, in UTC.", format="date"),
    },
    ("rule", "reason"),
)
POLICY = document(
    "Policy",
    {
        "match": described(
            "Where this policy holds. Default: everywhere.",
            record({"clusters": listing("* matches."), "overlays": listing("* matches.")}),
        ),
        "rules": table("A severity, or options, for each rule.", {"anyOf": [SEVERITY, {"type": "object"}]}),
        "waivers": listing("Findings that are accepted.", _WAIVER),
    },
)
BASELINE = document(
    "Baseline",
    {
        "findings": listing(
            "Findings that were there before; written by `validate --write-baseline`.",
            record(
                {
                    "fingerprint": text("What identifies the finding."),
                    **dict.fromkeys(("rule", "file", "object"), text("For readers.")),
                },
                ("fingerprint",),
            ),
        )
    },
)

_OBJECT: Json = {"anyOf": [text(), {"type": "object"}], "description": "An object, or the path of a file from here."}
_CASE = record(
    {
        "name": text("What the case shows."),
        "expect": choice("What the policy makes of the object.", "pass", "fail", "warn", "error", "skip"),
        "message": text("A part of the message."),
        "object": _OBJECT,
        "oldObject": _OBJECT,
        "given": listing("More objects on the cluster, for this case alone.", _OBJECT),
    },
    ("name", "expect"),
)
POLICY_TEST = document(
    "PolicyTest",
    {
        "policy": text("The name of a ValidatingAdmissionPolicy."),
        "cluster": text("Whose releases and CRDs apply. Default: the first cluster."),
        "given": listing("Objects on the cluster: namespaces, parameters, runtimes.", _OBJECT),
        "cases": listing("Objects, each with its verdict.", _CASE),
    },
    ("policy", "cases"),
)

STRING_MAP: Json = {"type": "object", "additionalProperties": {"type": "string"}}
TARGET = record(
    {
        key: {"type": "string", "description": "A regular expression for the whole of it."}
        for key in ("group", "version", "kind", "name", "namespace")
    }
    | {
        key: {"type": "string", "description": "As for `kubectl get -l`."}
        for key in ("labelSelector", "annotationSelector")
    }
)
_PATCHED_METADATA = record(
    {"labels": described("Labels to add.", STRING_MAP), "annotations": described("Annotations to add.", STRING_MAP)}
)

RUNTIME_PATCH = document(
    "RuntimePatch",
    {
        "manager": text("Who owns the patch, as domain/path. Needed for TrainJobs."),
        "target": TARGET | {"description": "The objects to patch, as for `patches`. Default: every TrainJob."},
        "jobs": listing("The replicated jobs to patch. Default: node."),
        "jobSet": _PATCHED_METADATA | {"description": "Labels and annotations of the JobSet."},
        "job": _PATCHED_METADATA | {"description": "Labels and annotations of each Job."},
        "pod": described(
            "The change to the pod template.",
            record(
                {
                    "metadata": described("Labels and annotations of each pod.", _PATCHED_METADATA),
                    "spec": {"type": "object", "description": "Fields of the pod, merged into the runtime's."},
                }
            ),
        ),
    },
)

_POINT = table("A value for each key.", _SCALAR)
SWEEP = document(
    "Sweep",
    {
        "target": TARGET | {"description": "The job to sweep, chosen as for `patches`. Its points take its place."},
        "matrix": table("The values of each key. The job has them as ${matrix.KEY}.", listing("Its values.", _SCALAR)),
        "exclude": listing("Points to leave out: all that have these values.", _POINT),
        "include": listing("Whole points to add.", _POINT),
    },
    ("target",),
)

FINISHED_JOBS = document(
    "FinishedJobs",
    {
        "jobs": listing(
            "Jobs that have ended on this cluster, and are no longer generated; written by `status --write`.",
            record(
                {
                    "kind": choice("Default: TrainJob.", *sorted({kind for _, kind in JOB_KINDS})),
                    "namespace": text("The job's namespace."),
                    "name": text("As on the cluster, with the suffix of its attempt and of `rerun`."),
                    "state": choice("How it ended.", "Complete", "Failed"),
                    "ended": text("When it ended."),
                },
                ("namespace", "name"),
            ),
        )
    },
)
