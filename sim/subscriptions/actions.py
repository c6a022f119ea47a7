"""The life of one subscription, as traffic: commands, events, the provider's mishaps, and a last look."""

import contextlib
from collections.abc import Iterator
from typing import Any, ClassVar, Literal, get_args
from urllib.parse import urlsplit

import msgspec

from actors.project.values import Name
from actors.refusals import Refusal
from actors.store.runs import FOR_SWITCH
from sim.history import Record
from sim.scenario.action import Action, Table
from sim.scenario.sketch import Sketch
from sim.scenario.stage import Stage
from sim.subscriptions.operator import ENVIRONMENT, Verb, order
from sim.subscriptions.project import Style
from sim.subscriptions.provider import Created, Mishap, Provider

Move = Literal["set up", "event", "look", Verb]
_MOVES = ["publish", "release", "pause", "event"] * 3 + ["remove", "delete", "rotate", "off", "on"]
_LONGEST_RECOVERY = "10m"  # several of the longest backoffs, and of the breaker's pauses


class Looked(Record):
    """What `fairlane status` said, long after the last fault."""

    status: dict[str, Any]


class Subscription(Action, frozen=True, kw_only=True, tag="subscription"):
    move: Move
    tenant: Name = "ant"
    style: Style = "plain"
    topic: str = "a"
    mishaps: list[Literal["none", Mishap]] = msgspec.field(default_factory=list)  # of the first requests

    popularity: ClassVar[float] = 0.3

    @classmethod
    def draw(cls, sketch: Sketch) -> Iterator[Table]:
        dice = sketch.dice
        common = {"tenant": sketch.home()["tenant"], "style": dice.choice(get_args(Style))}
        share = dice.choice([0, 0.3, 0.6])
        mishaps = [dice.choice(get_args(Mishap)) if dice.chance(share) else "none" for _ in range(8)]
        yield {"move": "set up", "mishaps": mishaps, **common}
        for _ in range(dice.randint(3, 12)):
            at = f"{dice.randrange(min(sketch.seconds, 30) * 1000)}ms"
            occasion = sketch.occasion() if dice.chance(0.4) else {"at": at}
            yield {"move": dice.choice(_MOVES), "topic": dice.choice("aab"), **occasion, **common}
        yield {"move": "look", "at": f"{sketch.seconds}s", **common}

    async def play(self, stage: Stage) -> None:
        sim, move = stage.sim, self.move
        if move == "event":
            for created in sim.history.all(Created)[-1:]:  # a provider may go on sending after a delete
                await sim.send(urlsplit(created.url).path, {"topic": created.topic, "at": sim.now})
        elif move == "look":
            await sim.advance(_LONGEST_RECOVERY)
            with contextlib.suppress(Refusal):
                for each in (await sim.status())["environments"]:
                    if (each["tenant"], each["environment"]) == (self.tenant, ENVIRONMENT):
                        sim.history.note(Looked(sim.now, each))
            if any(run.waiting_for == FOR_SWITCH for run in sim.history.unfinished.values()):
                await order(sim, self.tenant, "on", self.style, self.topic)  # so that everything can drain
        else:
            if move == "set up":
                Provider(sim, [None if each == "none" else each for each in self.mishaps])
            with self.noted(stage):
                await order(sim, self.tenant, "publish" if move == "set up" else move, self.style, self.topic)
