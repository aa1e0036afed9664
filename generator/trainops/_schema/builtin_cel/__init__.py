"""What the built-in CRDs say in CEL, as Python functions. The tables name them, and each gets a well-typed value."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from trainops._schema.breach import Breach
from trainops._schema.builtin_cel import kueue, optimization, trainer, trainer_scheduling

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
    "trainer.job_group_stands_alone": trainer_scheduling.job_group_stands_alone,
    "trainer.known_job_manager": trainer.known_job_manager,
    "trainer.no_injection_into_node": trainer.no_injection_into_node,
    "trainer.number_as_text": optimization.number_as_text,
    "trainer.one_claim_source": trainer_scheduling.one_claim_source,
    "trainer.one_disruption_mode": trainer_scheduling.one_disruption_mode,
    "trainer.one_framework": trainer.one_framework,
    "trainer.one_gang_scheduler": trainer.one_gang_scheduler,
    "trainer.one_gang_starts_together": trainer_scheduling.one_gang_starts_together,
    "trainer.one_group_for_each_job": trainer_scheduling.one_group_for_each_job,
    "trainer.one_scheduling_policy": trainer_scheduling.one_scheduling_policy,
    "trainer.one_search_algorithm": optimization.one_search_algorithm,
    "trainer.one_search_space": optimization.one_search_space,
    "trainer.one_way_of_ordering": trainer.one_way_of_ordering,
    "trainer.parameter_name": optimization.parameter_name,
    "trainer.positive_range": optimization.positive_range,
    "trainer.process_count": trainer.process_count,
    "trainer.process_count_or_keyword": trainer.process_count_or_keyword,
    "trainer.rising_range": optimization.rising_range,
    "trainer.scheduling_stands_alone": trainer_scheduling.scheduling_stands_alone,
    "trainer.searchable": optimization.searchable,
    "trainer.short_job_names": trainer.short_job_names,
    "trainer.storage_uri": trainer.storage_uri,
    "trainer.unnamed_template": optimization.unnamed_template,
}
# These get the new value and the old one.
TRANSITION_RULES: dict[str, Callable[[Any, Any], Iterator[Breach]]] = {
    "kueue.keeps_levels_unless_by_host": kueue.keeps_levels_unless_by_host,
    "kueue.keeps_taints_of_topology": kueue.keeps_taints_of_topology,
    "kueue.keeps_nodes_of_topology": kueue.keeps_nodes_of_topology,
    "kueue.keeps_topology": kueue.keeps_topology,
}
