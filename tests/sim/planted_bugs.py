"""Bugs to plant in the runtime, to prove that the checkers can fail.

Each wraps a method and leaves the source alone. `python -m tests.sim.planted_bugs` records the first seed
that catches each, which test_planted_bugs.py tries before the others.
"""

import json
import sys
from pathlib import Path

import msgspec
import pytest

from actors import messages, retrying, rotation
from actors.alarm import Alarm
from actors.calls import retries
from actors.calls.caller import Caller
from actors.calls.connections import Connection
from actors.calls.pacing import RateWindow
from actors.flow import deadlocks
from actors.flow.gatherer import Gatherer
from actors.flow.lined_key import LinedKey
from actors.flow.priorities import Priorities
from actors.flow.throttle import Spacing
from actors.key import Key
from actors.lane import Lane
from actors.node import Node
from actors.run import STOPPED, Run
from actors.slots import Release, Slots
from actors.store import events, flow, journal, runs, waits
from actors.store.log import Store
from actors.switches import Switches
from fairlane.worker import calls
from fairlane.worker.execution import Execution
from fairlane.worker.logs import Log
from fairlane.worker.recorder import Recorder
from sim.generator import generate
from sim.playing import play
from sim.scenario.model import parse

SEEDS = range(200)
FIRST_CATCHES = Path(__file__).with_name("first_catches.json")
BUGS = {}


def bug(owner, method, *rules):
    """The function stands in for a method, and gets the original first. It should break one of `rules`."""

    def register(function):
        def plant(patch):
            original = getattr(owner, method)
            patch.setattr(owner, method, lambda *args, **kwargs: function(original, *args, **kwargs))

        BUGS[function.__name__] = plant, rules
        return function

    return register


@bug(Lane, "_reply", "D1")
def acknowledging_before_the_flush(reply, lane, *args):
    store = lane._node.store
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(store, "after_flush", lambda callback: callback())
        reply(lane, *args)


@bug(Store, "keep_after_flush", "D1")
def answering_before_the_flush(keep, store, promise, value):
    if isinstance(value, runs.Outcome):
        promise.keep(value)
    keep(store, promise, value)


@bug(Caller, "_begin_step", "D1")
def executing_a_step_before_its_intent_is_on_disk(begin, caller, *args):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(caller._node.store, "after_flush", lambda callback: callback())
        return begin(caller, *args)


@bug(Caller, "_doubt", "D1")
def sending_without_an_intent(doubt, caller):
    return False if isinstance(caller.call.request, calls.HttpCall) else doubt(caller)


@bug(retries, "after_request", "D3")
def resending_a_post(decide, call, outcome, safe, *rest):
    verdict = decide(call, outcome, True, *rest)
    call.in_doubt = False
    return verdict


@bug(journal, "last_call", "D3")
async def forgetting_doubt_in_a_crash(load, *args):
    call = await load(*args)
    return call and msgspec.structs.replace(call, in_doubt=False)


@bug(Connection, "prepare", "D3")
def changing_the_idempotency_key(prepare, connection, call, key):
    return prepare(connection, call, f"{key}-{connection._world.now()}")


@bug(Lane, "_queue", "D2")
def starting_a_child_twice(queue, lane, taker, run, *rest):
    queue(lane, taker, run, *rest)
    if taker.source == "script":
        queue(lane, taker, lane._node.ids.next(), *rest)


@bug(Store, "append", "D2")
def losing_a_dataset_write(append, store, sql, *parameters):
    if not (sql.startswith("INSERT INTO dataset_rows") and parameters[-1] == b"2"):
        append(store, sql, *parameters)


@bug(events, "add_claim", "I1")
def claiming_no_key(*_):
    pass


@bug(Run, "_vacate", "C5")
def freeing_a_place_during_a_wait(vacate, run, *args, **kwargs):
    vacate(run, *args, **kwargs)
    run._environment.tenant.tell(messages.Ended(run._environment, run._row))


@bug(Key, "count", "C5")
def freeing_places_in_a_crash(*_):
    pass


@bug(Key, "count", "C6")
def forgetting_the_holders_of_an_earlier_key(count, key, holder):
    if holder.concurrency_key == key.name:
        count(key, holder)


@bug(Run, "_stop", "C7")
def freeing_a_place_while_a_stopped_call_is_in_flight(stop, run, by):
    if run._caller.step is not None and run._caller.step.sent:
        run._caller._close_step()
        run._end(STOPPED)
    else:
        stop(run, by)


@bug(Key, "tell", "P2")
def leaking_the_place_of_a_failed_run(tell, key, message):
    if not (isinstance(message, messages.Released) and message.row.state == "failed"):
        tell(key, message)


@bug(Slots, "hand", "P1", "P2")
def leaking_the_slot_of_a_stopped_run(tell, slots, message):
    holder = message.slot.holder if isinstance(message, Release) else None
    if holder is None or not holder._row.stopping:
        tell(slots, message)


@bug(runs, "queued", "Q2")
async def serving_one_script_of_a_key_first(queued, store, environment, script, *rest):
    found = await queued(store, environment, script, *rest)
    return found[1:] if script == "b" else found


@bug(Lane, "__init__", "Q4")
def forgetting_the_backlog_of_a_lane(build, lane, environment, name, limit, queued):
    build(lane, environment, name, limit, 0)


@bug(runs, "queue", "Q5")
def starting_a_run_whose_caller_has_left(queue, store, environment, run, *rest):
    queue(store, environment, run, *rest)
    store.append("UPDATE runs SET wake_at = NULL WHERE id = ?", run.id)
    msgspec.structs.force_setattr(run, "deadline", None)


@bug(rotation.Rotation, "__init__", "P1")
def handing_out_a_slot_too_many(build, self, slots):
    build(self, slots)
    self.free += 1


@bug(rotation.Rotation, "_list", "P3")
def skipping_a_tenants_turn(enlist, self, tenant, share):
    share.used = 0 if tenant == "ant" else 10**12
    enlist(self, tenant, share)


@bug(rotation.Rotation, "grant", "P3")
def letting_one_tenant_take_every_slot(grant, self):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rotation.Rotation, "cap", self.slots)
        return grant(self)


@bug(Slots, "_recall", "P3")
def never_preempting(*_):
    pass


@bug(Alarm, "set", "P2", "drain")
def missing_an_earlier_wake_time(set_time, alarm, time):
    if alarm._nap is None or alarm._next == float("inf"):
        set_time(alarm, time)


@bug(runs, "holders", "P2", "drain")
async def not_continuing_interrupted_runs(holders, *args):
    return [msgspec.structs.replace(each, interrupted=False) for each in await holders(*args)]


@bug(Caller, "_wait", "D4")
def waking_early(wait, caller, how):
    return wait(caller, retries.Wait(how.until and how.until - 1000, how.reason))


@bug(RateWindow, "opens_at", "rate")
def ignoring_a_rate(opens_at, window, run, now):
    return min(opens_at(window, run, now), now)


@bug(Node, "drain", "D7")
async def shutting_down_without_grace(*_):
    pass


@bug(Recorder, "begin", "D4")
def replaying_with_fresh_randomness(begin, recorder, recorded):
    begin(recorder, None)


@bug(Log, "take", "D4")
def logging_again_in_a_replay(take, log):
    replaying = sys._getframe(2).f_code.co_name == "perform"
    return "" if replaying else take(log)


@bug(Execution, "_restore", "D4")
def restoring_a_run_wrongly(restore, execution, blob):
    proceed = restore(execution, blob)
    return lambda: proceed() | {"left over": True}


@bug(Switches, "load", "L2", "L4")
async def forgetting_a_pause_in_a_restart(load, switches):
    await load(switches)
    switches._thrown = {each for each in switches._thrown if each[0] != "paused"}


@bug(Switches, "flip", "L4")
def leaving_a_script_paused_that_is_published_by_name(flip, switches, switch, name, thrown):
    flip(switches, switch, name, thrown or switch == "paused")


@bug(Switches, "thrown", "L5")
def starting_a_queued_run_while_off(thrown, switches, switch, name):
    return not isinstance(sys._getframe(2).f_locals.get("self"), Key) and thrown(switches, switch, name)


@bug(LinedKey, "count", "W1")
def forgetting_the_values_of_holders(count, key, holder):
    count(key, msgspec.structs.replace(holder, line=None))


@bug(flow, "queued_in_line", "W1")
async def serving_a_line_out_of_order(queued, *args):
    found = await queued(*args)
    return found[1:] or found


@bug(Spacing, "load", "W2")
async def forgetting_a_throttle_in_a_crash(*_):
    pass


@bug(Gatherer, "resume", "W3")
def forgetting_held_events_in_a_crash(*_):
    pass


@bug(Gatherer, "_queue", "W3")
def losing_the_first_event_of_a_batch(queue, gatherer, script, held, data):
    return queue(gatherer, script, held, data[1:] or data)


@bug(Gatherer, "_due", "W3")
def not_extending_a_debounce(due, gatherer, gathering):
    return due(gatherer, msgspec.structs.replace(gathering, last_at=gathering.first_at))


@bug(Run, "_stop", "W4")
def ignoring_a_replacement(stop, run, by):
    if not (by or "").startswith("run_"):
        stop(run, by)


@bug(LinedKey, "_value", "W4")
def meeting_a_rival_of_another_value(value, key, line):
    return "" if key._capacity == float("inf") else value(key, line)


@bug(Priorities, "choose", "W5")
def starving_a_lower_priority(choose, priorities, wanting):
    return max(wanting)


@bug(Priorities, "choose", "W5")
def serving_the_lowest_priority_first(choose, priorities, wanting):
    return min(wanting)


@bug(waits, "keep_signal", "W6")
def losing_an_early_signal(*_):
    pass


@bug(waits, "remove_signal", "W6")
def taking_a_signal_twice(*_):
    pass


@bug(deadlocks, "_needs", "W6")
def waiting_in_a_deadlock(*_):
    return []


@bug(flow, "set_timeout", "timeout")
def not_storing_a_timeout(*_):
    pass


@bug(retrying, "_may_have_had_effect", "D8")
def retrying_an_effect_without_force(*_):
    return False


@bug(journal, "copy", "D8")
def retrying_from_the_start(*_):
    pass


def first_catch(name, seeds=SEEDS):
    """The first seed at which a checker reports one of the bug's rules."""
    plant, rules = BUGS[name]
    with pytest.MonkeyPatch.context() as patch:
        plant(patch)
        for seed in seeds:
            if any(each.rule in rules for each in play(parse(generate(seed))).violations):
                return seed
    return None


if __name__ == "__main__":
    catches = {}
    for name in BUGS:
        catches[name] = first_catch(name)
        print(name, catches[name], flush=True)
    FIRST_CATCHES.write_text(json.dumps(catches, indent=2) + "\n")
