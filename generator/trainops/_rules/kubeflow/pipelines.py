"""What a PipelineVersion needs besides itself."""

from __future__ import annotations

from trainops._documents.resources import Fault, Identity, Resource
from trainops._findings import NotChecked
from trainops._k8s.kinds import PIPELINE_VERSION, kind_names
from trainops._predict.model.cluster_view import ClusterView
from trainops._rules.rule import Results, rule
from trainops._text import did_you_mean


@rule("object", kinds=kind_names([PIPELINE_VERSION]))
def missing_pipeline(view: ClusterView, version: Resource) -> Results:
    """A PipelineVersion belongs to a Pipeline that is not in its namespace."""
    if version.group_kind != PIPELINE_VERSION:
        return
    wanted = Identity(version.group, "Pipeline", version.namespace, version.spec.get("pipelineName") or "")
    exists = bool(wanted.name) and view.exists(wanted)
    if exists is None:
        yield NotChecked(f"whether Pipeline {wanted.name} exists", "it is not among the objects that could be read")
    elif not exists:
        message = f"there is no Pipeline `{wanted.name}`" if wanted.name else "the version names no Pipeline"
        names = view.suggestions(wanted.group, wanted.kind, wanted.namespace)
        help = did_you_mean(wanted.name, names, "add a Pipeline, and name it in `pipelineName`")
        yield Fault(message, help, version, ("spec", "pipelineName"), outcome="rejected")
