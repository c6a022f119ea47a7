"""A scenario file as types, checked against its projects. Whatever is wrong is named with its key."""

import re
from pathlib import Path
from typing import Any

import attrs
import msgspec
from msgspec.structs import replace

from actors import settings
from actors.project.tables import BadKey, parse_toml, read_value
from actors.project.values import Count, Duration, Positive, Timeout
from actors.refusals import Refusal, suggestion
from fairlane.durations import HOUR, describe
from sim.cluster import generator as in_clusters
from sim.cluster.faults import ClusterFaults
from sim.faults import Faults
from sim.running import SETTINGS
from sim.scenario.action import Action, Table
from sim.scenario.cast import Cast
from sim.scenario.expectations import Bounds, read_bounds
from sim.scenario.stand_ins import Service, StepStandIn
from sim.traffic import Traffic
from sim.world.timing import Timing

READY = Path(__file__).parent.parent / "scenarios"
_MAY_BE_ZERO = ("parked_runs",)


class ScenarioFile(msgspec.Struct, frozen=True, kw_only=True):
    seed: Count = 0
    projects: list[str] = []
    puppets: list[dict[str, Any]] = []
    duration: Timeout
    drain: Duration = 6 * HOUR  # how long the runs get to end afterwards
    nodes: Positive | None = None  # of a cluster
    slots: Positive | None = None
    slice: Timeout | None = None
    settings: dict[str, Any] = {}
    timing: Timing = Timing()
    traffic: list[Traffic] = []
    faults: list[Faults | ClusterFaults] = []
    connections: dict[str, Service] = {}
    steps: dict[str, StepStandIn] = {}
    expect: dict[str, Any] = {}


@attrs.frozen
class Scenario:
    file: ScenarioFile
    cast: Cast
    settings: settings.Settings
    expectations: Bounds

    @property
    def actions(self) -> list[Action]:
        return [*self.file.traffic, *self.file.faults]


def ready_scenarios() -> dict[str, Path]:
    return {path.stem: path for path in sorted(READY.glob("*.toml"))}


def find(name: str) -> Path:
    """A file, or the name of a ready scenario."""
    ready = ready_scenarios()
    if Path(name).is_file() or name in ready:
        return Path(name) if Path(name).is_file() else ready[name]
    raise Refusal("NOT_FOUND", f"{name} is neither a file nor a ready scenario{suggestion(name, ready)}")


def load(path: Path) -> Scenario:
    try:
        return parse(parse_toml(path.read_bytes()), path.parent)
    except (ValueError, RecursionError) as error:
        raise Refusal("BAD_REQUEST", f"{path}: {error}") from None


def parse(table: Table, folder: Path = Path()) -> Scenario:
    """Raises BadKey. Projects are relative to `folder`."""
    if isinstance(traffic := table.get("traffic"), list):
        table = table | {"traffic": [_with_kind(each) for each in traffic]}
    file: ScenarioFile = read_value(table, ScenarioFile, "")
    if not file.projects and not file.puppets:
        raise BadKey("projects", 'name at least one folder, as in projects = ["."]')
    cast = Cast(folder)
    cast.opening += [cast.draft(each, f"projects[{n}]") for n, each in enumerate(file.projects, 1)]
    cast.opening += [cast.draft(each, f"puppets[{n}]") for n, each in enumerate(file.puppets, 1)]
    homes = [f"{draft.config.tenant}/{draft.config.environment}" for draft in cast.opening]
    if twice := [home for home in homes if homes.count(home) > 1]:
        raise BadKey("projects", f"two of them are {twice[0]}; give each its own tenant or environment")
    for section, actions in (("traffic", file.traffic), ("faults", file.faults)):
        for number, action in enumerate(actions, 1):
            try:
                if action.at + getattr(action, "over", 0) > file.duration:
                    raise BadKey("at", f"this goes beyond the duration of {describe(file.duration)}")
                _check_nodes(action, file.nodes)
                action.check(cast)
            except BadKey as error:
                raise BadKey("", f"{section}[{number}].{error}") from None
    _check_stand_ins(file, cast)
    return Scenario(file, cast, _settings(file), read_bounds(file.expect))


def _check_nodes(action: Action, nodes: int | None) -> None:
    if nodes is None and isinstance(action, ClusterFaults):
        raise BadKey("kind", f"{action.kind} needs a cluster, as in nodes = 3")
    if nodes is not None and type(action) not in (*in_clusters.TRAFFIC, *in_clusters.FAULTS):
        raise BadKey("kind", f"{action.kind} is not simulated in a cluster")
    if (getattr(action, "node", None) or 0) > (nodes or 0):
        raise BadKey("node", f"there are only {nodes} nodes")


def _with_kind(table: Any) -> Any:
    if not isinstance(table, dict):
        return table
    return {"kind": "run" if "script" in table and "endpoint" not in table else "events"} | table


def _check_stand_ins(file: ScenarioFile, cast: Cast) -> None:
    for name in file.connections:
        cast.check_connection(f"connections.{name}", name)
    if not file.steps:
        return
    code = b"\n".join(
        text for each in cast.drafts for path, text in each.files.items() if path.endswith(".py")
    )
    source = code.decode(errors="replace")
    for name, step in file.steps.items():
        if not re.search(rf"\b{re.escape(name.rpartition('.')[2])}\b", source):
            hint = suggestion(name, re.findall(r"@[\w.]*step\b.*\s+def (\w+)", source))
            raise BadKey(f"steps.{name}", f"no project has such a step{hint}")
        if step.run and (step.returns is not None or step.failure_rate):
            raise BadKey(f"steps.{name}", "a step that really runs takes neither returns nor failure_rate")


def _settings(file: ScenarioFile) -> settings.Settings:
    given: dict[str, Any] = {name: value for name in ("slots", "slice") if (value := getattr(file, name))}
    known = settings.Settings.__struct_fields__
    for name, value in file.settings.items():
        if name not in known:
            raise BadKey(f"settings.{name}", f"unknown key{suggestion(name, known)}")
        kind = Timeout if name in settings.DURATIONS else Count if name in _MAY_BE_ZERO else Positive
        given[name] = read_value(value, kind, f"settings.{name}")
    return replace(SETTINGS, **given)
