"""Rule W6: no signal is lost, doubled or passed over, and each result is that of its run."""

from collections import Counter
from collections.abc import Iterator

from fairlane.durations import MINUTE
from fairlane.worker import calls
from sim.checkers.evidence import Evidence, Violation
from sim.traffic.signals import Signalled

_Subject = tuple[int, str, str]  # environment, name and key


def signals_arrive_once(evidence: Evidence) -> Iterator[Violation]:
    offered: Counter[tuple[_Subject, bytes]] = Counter()
    found: Counter[tuple[_Subject, bytes]] = Counter()
    owed: Counter[_Subject] = Counter()
    gave_up: dict[_Subject, int] = {}
    for sent in evidence.history.all(Signalled):
        offered[(sent.environment, sent.name, sent.key), sent.value] += 1
        owed[sent.environment, sent.name, sent.key] += sent.acknowledged
    for row in evidence.journal:
        match row.request, row.answer:
            case calls.SignalCall(name, key, value), calls.Value():
                offered[(row.environment, name, key), value] += 1
                owed[row.environment, name, key] += 1
            case calls.CheckpointCall(name, _, str(key)), calls.Failure():
                subject = row.environment, name, key
                gave_up[subject] = max(gave_up.get(subject, 0), row.answered_at or 0)
            case calls.CheckpointCall(name, _, str(key)), answer:  # a run may be stopped with its signal
                owed[row.environment, name, key] -= 1
                if isinstance(answer, calls.Value):
                    found[(row.environment, name, key), answer.json] += 1
    for home, text, value, sent_at in evidence.rows(
        "SELECT environment, subject, value, sent_at FROM signals"
    ):
        subject = (home, *text.split("\n"))
        found[subject, value] += 1
        owed[subject] -= 1
        if sent_at < gave_up.get(subject, 0) and not evidence.clock_moved:
            yield Violation("W6", f"a checkpoint for {subject[2]} timed out while its signal was kept")
    for (subject, value), count in found.items():
        if 0 < offered[subject, value] < count:  # other values may have come from `runs continue`
            yield Violation("W6", f"a signal for {subject[2]} arrived more often than it was sent")
    if evidence.archive is None:  # or retention may have removed some
        yield from (Violation("W6", f"a signal for {each[2]} was lost") for each in +owed)


def results_are_right(evidence: Evidence) -> Iterator[Violation]:
    asked = [row for row in evidence.journal if isinstance(row.request, calls.ResultCall)]
    sql = "SELECT printf('run_%016x', id), result FROM runs WHERE state = 'succeeded'"
    results: dict[str, bytes] = dict(evidence.rows(sql)) if asked else {}
    for row in asked:
        assert isinstance(row.request, calls.ResultCall)
        name, waiter = row.request.run, evidence.history.runs[row.run]
        target = evidence.history.runs.get(name)
        if isinstance(row.answer, calls.Value) and row.answer.json != results.get(name):
            yield Violation("W6", f"{row.run} got a result that is not that of {name}")
        elif isinstance(row.answer, calls.Failure) and row.answer.kind == "RunFailed" and name in results:
            yield Violation("W6", f"{row.run} heard that {name} had failed, which succeeded")
        elif waiter.waiting_for == row.request.label() and target is not None:
            blocked = target.ended or (target.state == "queued" and _only_waiters_are_left(evidence))
            if blocked and evidence.end - max(waiter.at, target.at) > 10 * MINUTE:
                yield Violation("W6", f"{row.run} waits for ever for {name}, which is {target.state}")


def _only_waiters_are_left(evidence: Evidence) -> bool:
    return all(
        run.state == "queued" or (run.waiting_for or "").startswith("the result of ")
        for run in evidence.history.unfinished.values()
    )
