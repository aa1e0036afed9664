"""What the built-in CRDs say in CEL, as Python functions. The tables name them, and each gets a well-typed value."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from trainops._schema.breach import Breach
from trainops._schema.builtin_cel import kueue, trainer

RULES: dict[str, Callable[[Any], Iterator[Breach]]] = {
    "kueue.borrows_within_cohort": kueue.borrows_within_cohort,
    "kueue.known_effect": kueue.known_effect,
    "kueue.ordered_levels": kueue.ordered_levels,
    "kueue.preference_has_a_choice": kueue.preference_has_a_choice,
    "kueue.quota_for_each_resource": kueue.quota_for_each_resource,
    "kueue.reclaims_before_borrowing": kueue.reclaims_before_borrowing,
    "kueue.topology_has_labels": kueue.topology_has_labels,
    "kueue.valid_toleration": kueue.valid_toleration,
    "trainer.claims_without_namespace": trainer.claims_without_namespace,
    "trainer.fixed_or_elastic": trainer.fixed_or_elastic,
    "trainer.known_job_manager": trainer.known_job_manager,
    "trainer.no_injection_into_node": trainer.no_injection_into_node,
    "trainer.one_framework": trainer.one_framework,
    "trainer.one_way_of_ordering": trainer.one_way_of_ordering,
    "trainer.process_count": trainer.process_count,
    "trainer.process_count_or_keyword": trainer.process_count_or_keyword,
    "trainer.storage_uri": trainer.storage_uri,
}
# These get the new value and the old one.
TRANSITION_RULES: dict[str, Callable[[Any, Any], Iterator[Breach]]] = {
    "kueue.keeps_levels_unless_by_host": kueue.keeps_levels_unless_by_host,
    "kueue.keeps_taints_of_topology": kueue.keeps_taints_of_topology,
    "kueue.keeps_nodes_of_topology": kueue.keeps_nodes_of_topology,
    "kueue.keeps_topology": kueue.keeps_topology,
}
