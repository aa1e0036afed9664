"""Whether a job gets its data and its volumes."""

from trainops._rules.storage import claim_order, initializers, scratch

MODULES = (claim_order, initializers, scratch)
