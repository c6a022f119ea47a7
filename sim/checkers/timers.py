"""Sleeps, timers and rates."""

from collections import defaultdict
from collections.abc import Iterator

from fairlane.worker import calls
from sim.checkers.evidence import Evidence, Violation
from sim.history import Command, Request, RunChanged
from sim.scenario.expectations import rough
from sim.world.clock import START


def sleeps_take_their_time(evidence: Evidence) -> Iterator[Violation]:
    if evidence.clock_moved:
        return
    woken = {command.run for command in evidence.history.all(Command) if command.action == "wake"}
    for row in evidence.journal:
        if isinstance(row.request, calls.SleepCall) and row.answered_at and row.run not in woken:
            slept = row.answered_at - row.called_at
            if slept < row.request.duration:
                yield Violation("D4", f"{row.run} woke from {row.request.label()} after {rough(slept)}")


def timers_ring(evidence: Evidence) -> Iterator[Violation]:
    if evidence.clock_moved:
        return
    latest: dict[str, RunChanged] = {}
    for change in evidence.history.all(RunChanged):
        before, latest[change.run] = latest.get(change.run), change
        if before is not None and before.wake_at is not None:
            due = max(before.wake_at - START, before.at)
            if change.at - due > evidence.margin < evidence.calm(due, change.at):
                yield Violation("P2", f"the timer of {change.run} rang {rough(change.at - due)} late")


def rates_hold(evidence: Evidence) -> Iterator[Violation]:
    history = evidence.history
    if evidence.clock_moved or evidence.had("publish"):
        return
    sent: defaultdict[tuple[int, str], list[Request]] = defaultdict(list)
    for request, candidates in evidence.requests:
        if len(candidates) == 1 and isinstance(
            call := calls.decode_request(candidates[0].request), calls.HttpCall
        ):
            sent[history.runs[candidates[0].run].environment, call.connection].append(request)
    for (environment, name), requests in sent.items():
        rate = history.configs[history.environments[environment].digest or ""].connections[name].rate
        for first, last in zip(requests, requests[rate.count :], strict=False) if rate else ():
            if rate and last.at - first.at < rate.period - evidence.timing.round * 10:
                yield Violation(
                    "rate", f"connection {name} sent over {rate.count} requests in {rough(rate.period)}"
                )
                break
