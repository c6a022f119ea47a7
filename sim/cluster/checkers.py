"""A cluster's own rules, and those of one machine that hold for several."""

from collections import Counter
from collections.abc import Callable, Iterator

from sim import checkers
from sim.checkers import schedules, sharing
from sim.checkers.evidence import Evidence, Violation
from sim.cluster.records import Committed, Placed, Struck
from sim.retention.checker import retention_holds
from sim.scenario.expectations import rough
from sim.tenants import checker as tenants

TAKEOVER_LEASES = 1.5


def only_owners_commit(evidence: Evidence) -> Iterator[Violation]:
    for commit in evidence.history.all(Committed):
        if commit.epoch != commit.owner:
            yield Violation(
                "fence", f"epoch {commit.epoch} changed runs of {commit.tenant}, which it had lost"
            )


def tenants_find_a_node(evidence: Evidence) -> Iterator[Violation]:
    placings, bound = evidence.history.all(Placed), TAKEOVER_LEASES * evidence.settings.lease
    homeless: dict[str, int] = {}
    for placed, end in zip(placings, [*(each.at for each in placings[1:]), evidence.end], strict=False):
        homeless = {name: homeless.get(name, placed.at) for name, home in placed.homes.items() if not home}
        for name, since in homeless.items():
            if evidence.calm(since, end) > bound:
                yield Violation("takeover", f"{name} had no node for {rough(end - since)}")


def a_lone_failure_is_taken_over(evidence: Evidence) -> Iterator[Violation]:
    """While one node stays away and nothing else is wrong, its tenants go to the others in time."""
    history, bound = evidence.history, round(TAKEOVER_LEASES * evidence.settings.lease)
    for fault in history.all(Struck):
        alone = [f for f in history.faults_between(fault.at - bound, fault.at + bound) if f.halts]
        if len(alone) == 1 and (alone[0].until or evidence.end) > fault.at + bound:
            history.reach("a takeover timed")
            known = [each for each in history.all(Placed) if each.at <= fault.at + bound]
            for name, home in known[-1].homes.items() if known else ():
                if home == fault.host:
                    yield Violation("takeover", f"{name} was still on {home} after {rough(bound)}")


def tenants_end_up_even(evidence: Evidence) -> Iterator[Violation]:
    holders = [holder for (holder,) in evidence.rows("SELECT holder FROM leases WHERE holder IS NOT NULL")]
    for placed in evidence.history.all(Placed)[-1:]:
        counts = Counter(dict.fromkeys(holders, 0))
        counts.update(placed.homes.values())
        if None in counts or max(counts.values()) - min(counts.values()) > 1:
            yield Violation("spread", f"in the end the tenants lie unevenly: {placed.homes}")


_OF_ONE_MACHINE = (
    # These take all slots for one pool, and each node has its own.
    sharing.slots_are_bounded,
    sharing.waits_are_bounded,
    tenants.weights_hold,
    # These know of restarts, but not of takeovers.
    schedules.schedules_hold,
    retention_holds,
)
CHECKERS: list[Callable[[Evidence], Iterator[Violation]]] = [
    *(checker for checker in checkers.CHECKERS if checker not in _OF_ONE_MACHINE),
    only_owners_commit,
    tenants_find_a_node,
    a_lone_failure_is_taken_over,
    tenants_end_up_even,
]
