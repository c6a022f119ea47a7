"""Rule W6: whether waiting for a run's result would be waiting for ever."""

from collections import defaultdict
from typing import TYPE_CHECKING

from actors.store import runs
from actors.store.runs import Position

if TYPE_CHECKING:
    from actors.environment import Environment

Need = tuple[set[int], int]  # a run cannot go on while this many of these others are stuck


async def deadlocked(environment: "Environment", waiter: int, target: int, position: Position) -> bool:
    """Follows what each run waits for, a result or a place, and takes it for stuck until it is shown free.

    It is a deadlock if that leads back to the waiter, and the target is still stuck.
    """
    needs: dict[int, list[Need]] = {}
    needed_by: defaultdict[int, list[int]] = defaultdict(list)
    free: set[int] = set()
    pending = [target]
    while pending and target not in free:
        if (run := pending.pop()) in needs:
            continue
        needs[run] = _needs(
            environment, run, position if run == target else await _position(environment, run)
        )
        for other in (other for others, _ in needs[run] for other in sorted(others)):
            needed_by[other].append(run)
            pending.append(other)
        doubted = [run]
        while doubted:
            each = doubted.pop()
            if each not in free and all(len(others - free) < count for others, count in needs[each]):
                free.add(each)
                doubted += needed_by[each]
    return target not in free and waiter in needs


async def _position(environment: "Environment", run: int) -> Position | None:
    if environment.waits.target_of(run):
        return None
    return await runs.position(environment.node.store, environment.id, run)


def _needs(environment: "Environment", run: int, position: Position | None) -> list[Need]:
    target_of = environment.waits.target_of
    if target := target_of(run):
        return [({target}, 1)]
    if position is None or position.state != "queued" or position.script not in environment.keys_by_script:
        return []
    groups, limit = environment.keys_by_script[position.script].ahead_of(position)
    if limit is None:
        return []
    waiting = (set(filter(target_of, holders)) for holders in groups if len(holders) >= limit)
    return [(holders, limit) for holders in waiting if len(holders) >= limit]
