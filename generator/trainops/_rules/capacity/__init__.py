"""Will the job be placed? These import their arithmetic only once the cluster has the facts that it needs."""

from trainops._rules.capacity import (
    kueue_edits,
    kueue_webhooks,
    namespaces,
    node_pools,
    other_queues,
    pod_security,
    queues,
    references,
)

MODULES = (
    kueue_edits,
    kueue_webhooks,
    namespaces,
    node_pools,
    other_queues,
    pod_security,
    queues,
    references,
)
