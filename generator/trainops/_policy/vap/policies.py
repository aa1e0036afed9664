"""What the pipeline calls. A project without admission policies imports nothing more than this."""

from __future__ import annotations

from collections.abc import Sequence

from trainops._documents.resources import Fault, Resource
from trainops._findings import NotChecked
from trainops._policy.vap.model import Policies
from trainops._predict.model.admission_context import AdmissionContext
from trainops._schema.catalog import Schemas

__all__ = ["AdmissionContext", "Policies", "load_policies", "may_apply", "policy_faults"]


def load_policies(resources: Sequence[Resource]) -> Policies:
    """Compile the objects under `policies/`. Raises InputError with every fault in them."""
    if not resources:
        return Policies()
    from trainops._policy.vap.load import load

    return load(resources)


def may_apply(policies: Policies, subject: Resource, schemas: Schemas) -> bool:
    """A quick look that spares most predicted objects a request."""
    kind = schemas.kind(f"{subject.body.get('apiVersion')}", subject.kind)
    return kind is None or bool(policies.naming(subject.group, kind.plural))


def policy_faults(policies: Policies, subject: Resource, context: AdmissionContext) -> list[Fault | NotChecked]:
    """What the policies say of `subject`, which must fit its schema."""
    if not policies:
        return []
    from trainops._policy.vap.evaluate import faults

    return faults(policies, subject, context)
