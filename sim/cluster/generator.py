"""A seed as a scenario for a cluster, and what such scenarios must reach."""

from typing import get_args

from sim import generator
from sim.cluster.faults import ClusterFaults
from sim.faults.services import Outage
from sim.faults.workers import KilledWorker
from sim.flow.mixing import mix_flow
from sim.puppets.tables import draw_puppet
from sim.scenario.action import Action, Table
from sim.scenario.sketch import Sketch
from sim.traffic.commands import ManualRuns, Steer, TestRuns
from sim.traffic.edits import Publish
from sim.traffic.events import Events
from sim.world.timing import Dice

# All that a scenario with `nodes` may have.
TRAFFIC: tuple[type[Action], ...] = Events, ManualRuns, TestRuns, Steer, Publish
FAULTS: tuple[type[Action], ...] = (*get_args(ClusterFaults), Outage, KilledWorker)
EXPECTED = [
    *(str(kind.__struct_config__.tag) for kind in (*TRAFFIC, *FAULTS)),
    "a commit fenced off",
    "a step ended by the watchdog",
    "a request forwarded",
    "a request sent to the wrong node",
    "a takeover timed",
    "a script got OutcomeUnknown",
    "a repeated delivery",
    "a restore",
    "a replay",
]
_TENANTS = ["ant", "bee", "cat", "dog"]


def generate(seed: int) -> Table:
    """The settings, timing and services are those that the seed gives one machine."""
    dice, table = Dice(seed, "cluster"), generator.generate(seed)
    puppets = [draw_puppet(dice, tenant, "prod") for tenant in _TENANTS[: dice.randint(1, 4)]]
    sketch = Sketch(dice, 30, dice.choice([1, 3, 10]), puppets)
    settings = {name: value for name, value in table["settings"].items() if name != "retention"}
    traffic = generator.draw(sketch, TRAFFIC) + generator.probes(sketch)
    faults = generator.draw(sketch, FAULTS)
    if dice.chance(0.3):  # a step that would outlast the lease
        plan, time = [dice.choice(["once 7", "again 7"]), "post"], sketch.time()
        traffic.append({"kind": "run", "at": time, **sketch.home(), "script": "a", "body": {"plan": plan}})
        faults += [{"kind": "freeze", "at": time, "when": "during a step", "lasts": "9s"}] * dice.chance(0.5)
    if dice.chance(0.3):  # a commit that arrives after the takeover
        late = {"at": sketch.time(), "when": "before a commit", "nth": dice.randint(1, 8), "lasts": "9s"}
        faults.append({"kind": "partition", **late})
    if dice.chance(0.15):  # with nothing else wrong, a takeover has a deadline
        kind = dice.choice(["node_crash", "freeze", "partition"])
        faults = [{"kind": kind, "at": "1s", "when": "during a step", "lasts": "9s"}]
    table |= {
        "nodes": dice.choice([2, 3, 3, 4]),
        "duration": "30s",
        "drain": "4h",  # a backlog behind an open breaker moves once a minute
        "settings": settings | {"lease": "4s"},
        "puppets": puppets,
        "traffic": traffic,
        "faults": faults,
    }
    return mix_flow(table, Dice(seed, "cluster flow"))
