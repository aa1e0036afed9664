"""Whether Kueue can ever admit a workload, with every other queue idle."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import islice, product
from typing import NamedTuple

from trainops._documents.paths import Json, list_at, map_at
from trainops._documents.resources import Fault, Resource
from trainops._findings import NotChecked
from trainops._k8s.amounts import number, say, scarcest_first, total
from trainops._k8s.quantities import ONE
from trainops._k8s.requests import Amounts
from trainops._predict.apiserver.pod_demand import Demand, once
from trainops._predict.kueue.charges import charges
from trainops._predict.kueue.cohorts import Key, Quota, cohorts_of, parent_of, quotas_of
from trainops._predict.kueue.flavors import most_telling, objection
from trainops._predict.kueue.local_queues import QUEUE_LABEL, kueue_object, label_path, local_queue_of
from trainops._predict.kueue.queues import Problems, lacking, route
from trainops._predict.model.cluster_view import ClusterView
from trainops._predict.model.edit_paths import amount_path, gang_path, taint_path
from trainops._predict.model.workload import Additions, PodSet, Workload
from trainops._text import nearest, quoted

_MOST_CHOICES = 64
_MOST_ATTEMPTS = 2000

Ceiling = Callable[[Key], int]


class Admission(NamedTuple):
    problems: tuple[Fault | NotChecked, ...]  # each fault names its rule
    flavors: dict[str, list[list[Resource]]] | None = None  # by pod set, those open to it in each resource group


class _Claim(NamedTuple):
    """What one pod set needs of one resource group."""

    pods: PodSet
    amounts: Amounts  # of all its pods
    flavors: list[Resource]


class _Shortfall(NamedTuple):
    pods: PodSet
    flavor: str
    resource: str
    needed: int  # with what earlier pod sets took
    ceiling: int
    one_pod: int


def admit(view: ClusterView, workload: Workload) -> Admission:
    wanted = local_queue_of(view, workload)
    if wanted is None:
        return Admission(())
    problems = list(lacking(view, wanted, workload.job, label_path(workload, QUEUE_LABEL), "missing-queue"))
    local_queue = view.find(wanted)
    if local_queue is None:
        return Admission(tuple(problems))
    on_the_way, queue = route(view, local_queue)
    problems += on_the_way
    if queue is None:
        return Admission(tuple(problems))
    demands = charges(view, workload)
    problems += _uncovered(view, queue, demands)
    quotas = view.remember((quotas_of, queue.identity), lambda: quotas_of(queue))
    flavors: dict[str, list[list[Resource]]] = {each.pods.name: [] for each in demands}
    shortfalls: list[Fault | NotChecked] = []
    for group in list_at(queue.spec, "resourceGroups"):
        claims = []
        for demand in demands:
            if claim := _claim(view, workload, queue, group, demand, problems):
                flavors[demand.pods.name].append(_large_enough(queue, quotas, claim))
                claims += [claim] if claim.flavors else []
        shortfalls += _over_quota(view, workload, queue, quotas, claims)
    # Too many pods exceed every group at once, and that is one cause.
    problems += sorted(shortfalls, key=_gravity)[:1]
    return Admission(tuple(problems), flavors)


def flavor_choices(view: ClusterView, workload: Workload, pods: PodSet) -> list[Additions] | None:
    """What each choice of flavors adds to the pods. None if that is not known."""
    flavors = once(view, workload, admit).flavors
    choices = list(islice(product(*flavors[pods.name]), _MOST_CHOICES + 1)) if flavors else None
    if choices is None or len(choices) > _MOST_CHOICES:
        return None
    return [
        Additions(
            tuple(flavor.name for flavor in choice if flavor.spec.get("nodeLabels")),
            tuple(label for flavor in choice for label in map_at(flavor.spec, "nodeLabels").items()),
            tuple(each for flavor in choice for each in list_at(flavor.spec, "tolerations")),
        )
        for choice in choices
    ]


def _gravity(problem: Fault | NotChecked) -> tuple[bool, bool]:
    if isinstance(problem, NotChecked):
        return True, False
    return problem.outcome is None, "gpu" not in problem.message


def _uncovered(view: ClusterView, queue: Resource, demands: Sequence[Demand]) -> Problems:
    if (view.cluster.kueue_config or {}).get("quotaCheckStrategy") == "IgnoreUndeclared":
        return
    covered = {name for group in list_at(queue.spec, "resourceGroups") for name in list_at(group, "coveredResources")}
    uncovered = {name: demand.pods for demand in demands for name in demand.requests if name not in covered}
    if uncovered and not view.cluster.name:
        yield NotChecked("resources that a queue does not cover", "Kueue's configuration may exclude them")
        return
    for name in scarcest_first(uncovered):
        message = f"the pods ask for `{name}`, which ClusterQueue `{queue.name}` does not cover"
        help = "add it to the queue's `resourceGroups`, or state Kueue's exclusions in the cluster's `kueueConfig`"
        if meant := nearest(name, covered):
            help = f"did you mean `{meant}`? If not, {help}"
        yield Fault(
            message, help, uncovered[name].holder, amount_path(uncovered[name], name), "uncovered-resource", "stuck"
        )


def _claim(
    view: ClusterView,
    workload: Workload,
    queue: Resource,
    group: Json,
    demand: Demand,
    problems: list[Fault | NotChecked],
) -> _Claim | None:
    pods, costs = demand.pods, demand.requests | {"pods": ONE}
    amounts = {name: costs[name] * pods.size for name in list_at(group, "coveredResources") if name in costs}
    if not amounts:
        return None
    listed = (view.find(kueue_object("ResourceFlavor", each.get("name"))) for each in list_at(group, "flavors"))
    judged = [(flavor, objection(view, pods, flavor)) for flavor in listed if flavor]
    objections = {flavor.name: each for flavor, each in judged if each}
    if objections and len(objections) == len(judged):
        telling = most_telling(list(objections.values()))
        reasons = [f"`{name}` {each.reason}" for name, each in objections.items()]
        shown = "; ".join(reasons) if len(reasons) <= 3 else next(each for each in reasons if telling.reason in each)
        message = f"no flavor of ClusterQueue `{queue.name}` takes the pods of `{pods.name}`: {shown}"
        path = telling.path or taint_path(workload, pods)
        problems.append(Fault(message, telling.help, pods.holder, path, telling.rule, "stuck"))
    return _Claim(pods, amounts, [flavor for flavor, each in judged if each is None])


def _large_enough(queue: Resource, quotas: dict[Key, Quota], claim: _Claim) -> list[Resource]:
    """Outside a cohort, a flavor whose quota cannot hold the pods is never the one whose nodes they get."""

    def holds(flavor: Resource) -> bool:
        return all(amount <= quotas.get((flavor.name, name), Quota()).nominal for name, amount in claim.amounts.items())

    return claim.flavors if parent_of(queue) else list(filter(holds, claim.flavors)) or claim.flavors


def _over_quota(
    view: ClusterView, workload: Workload, queue: Resource, quotas: dict[Key, Quota], claims: Sequence[_Claim]
) -> Problems:
    own = _assign(claims, lambda key: quotas.get(key, Quota()).nominal)
    if own is None:
        return
    beyond: _Shortfall | None = own
    if cohort := parent_of(queue):
        cohorts = cohorts_of(view)
        if cohorts is None:  # lenders are unknown, but the queue's own borrowing limits still hold
            beyond = _assign(
                claims, lambda key: quotas.get(key, Quota()).reach(quotas.get(key, Quota()).nominal, 10**60)
            )
        else:
            beyond = _assign(claims, lambda key: cohorts.reach(cohort, key, quotas.get(key, Quota())))
        if beyond is None and cohorts is None:
            yield NotChecked(f"borrowing in cohort {cohort}", "not every ClusterQueue and Cohort is in view")
            return
    short = beyond or own
    resource, pods = short.resource, short.pods
    on = f" on flavor `{short.flavor}`" if sum(name == resource for _, name in quotas) > 1 else ""
    has = f"{number(resource, short.ceiling)}{on}"
    start = f"needs {say(resource, short.needed)}; queue `{queue.name}`"
    path = gang_path(workload, pods, resource) if short.one_pod <= short.ceiling else amount_path(pods, resource)
    missing = number(resource, short.needed - short.ceiling)
    if beyond is None:
        message = f"{start} has {has}, and must borrow {missing} from cohort `{cohort}`"
        help = (
            "it starts only while other queues are idle, and they may take that back: ask for less, or for more quota"
        )
        yield Fault(message, help, pods.holder, path, "needs-borrowing")
        return
    what = "the queue's quota, or what it may borrow," if cohort else "the queue's quota"
    help = f"run fewer or smaller pods, or have {what} raised by {missing}"
    if len(summed := [claim.pods.name for claim in claims if resource in claim.amounts]) > 1:
        help += f"; Kueue counts {quoted(summed)} together"
    yield Fault(f"{start} can reach {has}", help, pods.holder, path, "exceeds-queue-quota", "stuck")


def _assign(claims: Sequence[_Claim], ceiling: Ceiling) -> _Shortfall | None:
    """Look for one flavor for each claim, such that no flavor is overdrawn. If there is none, give the nearest miss.

    Kueue takes the first flavor that fits, but which that is depends on the load, so every assignment counts.
    """
    misses: list[tuple[tuple[int, int], _Shortfall]] = []

    def search(index: int, taken: dict[str, Amounts]) -> bool:
        if index == len(claims) or len(misses) > _MOST_ATTEMPTS:
            return True
        claim = claims[index]
        for flavor in (each.name for each in claim.flavors):
            needed = total(((1, taken.get(flavor, {})), (1, claim.amounts)))
            over = [name for name in claim.amounts if needed[name] > ceiling((flavor, name))]
            if over:
                name = scarcest_first(over)[0]
                one_pod = claim.amounts[name] // claim.pods.size
                miss = _Shortfall(claim.pods, flavor, name, needed[name], ceiling((flavor, name)), one_pod)
                misses.append(((index, miss.ceiling * ONE // miss.needed), miss))
            elif search(index + 1, taken | {flavor: needed}):
                return True
        return False

    if search(0, {}):
        return None
    miss = max(misses, key=lambda each: each[0])[1]
    sharing = [each for each in claims if miss.resource in each.amounts]
    if any(len(each.flavors) > 1 or each.flavors[0].name != miss.flavor for each in sharing):
        return miss
    # With no choice of flavor, later pod sets need this one too, and the largest set is the one to edit.
    largest = max(sharing, key=lambda each: each.amounts[miss.resource])
    needed = sum(each.amounts[miss.resource] for each in sharing)
    return miss._replace(pods=largest.pods, needed=needed, one_pod=largest.amounts[miss.resource] // largest.pods.size)
