"""What goes wrong in a cluster. Without a `node`, a fault strikes one that has work, if any has."""

from collections.abc import Iterator
from typing import ClassVar, Literal

import trio

from actors.project.values import Duration, Positive
from fairlane.durations import SECOND
from sim.cluster.host import HOST, Host
from sim.cluster.line import Line
from sim.cluster.machine import Cluster
from sim.cluster.records import Struck
from sim.scenario.action import Action, Table
from sim.scenario.sketch import Sketch
from sim.scenario.stage import Stage

# Around the moments of a lease of 4 s: giving up, the watchdog, the eviction, and the takeover.
_LENGTHS = ["1ms", "500ms", "2.9s", "3.2s", "4.1s", "4.6s", "6s", "9s", "9s"]


def _cluster(stage: Stage) -> Cluster:
    assert isinstance(stage.machine, Cluster)
    return stage.machine


class OnNode(Action, frozen=True, kw_only=True):
    node: Positive | None = None
    lasts: Duration = 20 * SECOND

    popularity: ClassVar[float] = 0.5

    @classmethod
    def details(cls, sketch: Sketch) -> Table:
        return {"lasts": sketch.dice.choice(_LENGTHS)}

    def strike(self, host: Host, cluster: Cluster) -> None:
        """What happens in the very midst of its moment."""

    async def follow(self, host: Host, stage: Stage) -> None:
        raise NotImplementedError

    async def perform(self, stage: Stage) -> None:
        await trio.sleep_until(self.at / SECOND)
        cluster, victims = _cluster(stage), []

        def begin() -> None:
            busy = [host for host in cluster.hosts if host.is_busy] or cluster.hosts
            victims.append(
                cluster.hosts[self.node - 1] if self.node else HOST.get() or stage.dice.choice(busy)
            )
            self.strike(host := victims[0], cluster)
            if len(cluster.hosts) > 1 and (host.runtime is None or host.freezes or host.to_database.cuts):
                stage.history.note(Struck(stage.sim.now, host.name))

        if self.when is None:
            begin()
        elif not await stage.ambush(self.when, self.nth, begin):
            return
        stage.history.reach(self.kind)
        with self.noted(stage, halts=True):
            await self.follow(victims[0], stage)


class NodeCrash(OnNode, frozen=True, kw_only=True, tag="node_crash"):
    def strike(self, host: Host, cluster: Cluster) -> None:
        host.power_off()
        cluster.freezer.look_again()

    async def follow(self, host: Host, stage: Stage) -> None:
        await stage.endure(self.lasts)
        host.power_on()


class NodeRestart(OnNode, frozen=True, kw_only=True, tag="node_restart"):
    """SIGTERM, and a new start."""

    async def follow(self, host: Host, stage: Stage) -> None:
        await host.shut_down()
        await stage.endure(self.lasts)
        host.power_on()


class Freeze(OnNode, frozen=True, kw_only=True, tag="freeze"):
    """SIGSTOP. Its workers go on, and so does whatever it has sent."""

    def strike(self, host: Host, cluster: Cluster) -> None:
        host.freezes += 1
        cluster.freezer.look_again()

    async def follow(self, host: Host, stage: Stage) -> None:
        try:
            await stage.endure(self.lasts)
        finally:
            host.freezes -= 1
            _cluster(stage).freezer.look_again()


class Partition(OnNode, frozen=True, kw_only=True, tag="partition"):
    cut_from: Literal["database", "nodes", "all"] = "all"

    @classmethod
    def details(cls, sketch: Sketch) -> Table:
        return OnNode.details(sketch) | {"cut_from": sketch.dice.choice(["database", "nodes", "all", "all"])}

    def strike(self, host: Host, cluster: Cluster) -> None:
        for line in self._lines(host):
            line.cuts += 1

    async def follow(self, host: Host, stage: Stage) -> None:
        await stage.endure(self.lasts)
        for line in self._lines(host):
            line.mend()

    def _lines(self, host: Host) -> list[Line]:
        lines = {"database": host.to_database, "nodes": host.to_peers}
        return [line for name, line in lines.items() if self.cut_from in (name, "all")]


class ClockDrift(Action, frozen=True, kw_only=True, tag="clock_drift"):
    """From now on its wall clock is off `by` so much, and its next leases are timed at this `speed`."""

    node: Positive = 1
    by: Duration = 0
    back: bool = False
    speed: Positive = 100  # per cent

    popularity: ClassVar[float] = 0.5

    @classmethod
    def draw(cls, sketch: Sketch) -> Iterator[Table]:
        dice = sketch.dice
        for node in (1, 2):
            offset = {"by": dice.choice(["1ms", "1s", "20s", "2m"]), "back": dice.chance(0.5)}
            when = dice.choice(["0s", sketch.time()])
            yield {"at": when, "node": node, "speed": dice.choice([93, 100, 107])} | offset

    def begin(self, stage: Stage) -> None:
        with self.noted(stage):
            _cluster(stage).hosts[self.node - 1].drift(-self.by if self.back else self.by, self.speed / 100)


class DatabaseOutage(Action, frozen=True, kw_only=True, tag="database_outage"):
    lasts: Duration = 10 * SECOND

    popularity: ClassVar[float] = 0.25

    @classmethod
    def details(cls, sketch: Sketch) -> Table:
        return OnNode.details(sketch)

    def begin(self, stage: Stage) -> None:
        _cluster(stage).server.go_down()

    async def play(self, stage: Stage) -> None:
        with self.noted(stage, halts=True):
            await stage.endure(self.lasts)
        _cluster(stage).server.outages -= 1


ClusterFaults = NodeCrash | NodeRestart | Freeze | Partition | ClockDrift | DatabaseOutage
