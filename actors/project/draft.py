"""A project that has passed every check that needs no worker, and is not yet a version."""

import hashlib
import itertools
import re
from collections import Counter
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from actors.project import filters, flow, sources
from actors.project.folder import CONFIG_FILE
from actors.project.model import Config, Script, Trigger
from actors.project.origin import Origin
from actors.project.tables import BadKey, read_toml, read_value
from actors.project.triggers import ApiService
from actors.refusals import Refusal, suggestion

MAX_PATH_CHARACTERS = 500


class Draft(msgspec.Struct, frozen=True):
    config: Config
    files: dict[str, bytes]
    digest: str
    lowered: list[dict[str, object]]  # limits that sharing a key has lowered (rule C5)
    step_secrets: list[str]
    pins: str | None = None  # the exact packages, once its requirements are resolved
    origin: Origin = Origin()

    @property
    def secret_names(self) -> list[str]:
        return sorted({*self.config.secret_names(), *self.step_secrets})


def make_draft(files: dict[str, bytes], tenant: str | None = None, environment: str | None = None) -> Draft:
    """`tenant` and `environment` take the place of the project's own."""
    try:
        found = _inspect(files)
        try:
            config = _validate(read_toml(files[CONFIG_FILE], Config), found)
            scripts, lowered = _share_keys(config.scripts)
            flow.check(replace(config, scripts=scripts))
            for name, endpoint in config.endpoints.items():
                endpoint.check(name, config, files)
            for name, mailbox in config.mailboxes.items():
                mailbox.check(name, files)
        except ValueError as error:
            raise ValueError(f"{CONFIG_FILE}: {error}") from None
        for name in config.scripts:
            sources.check_script(name, files)
        for path in found:
            if path.removesuffix(".py") not in config.scripts:
                sources.check_module_name(path)
        target = {"tenant": tenant or config.tenant, "environment": environment or config.environment}
        checked = read_value(target, Config, "")
    except ValueError as error:
        raise Refusal("BAD_PROJECT", str(error)) from None
    config = replace(config, tenant=checked.tenant, environment=checked.environment, scripts=scripts)
    digest = hashlib.sha256(msgspec.msgpack.encode(sorted(files.items()))).hexdigest()
    secrets = {name for source in found.values() for name in source.secrets if name.isidentifier()}
    return Draft(config, files, digest, lowered, sorted(secrets))


def _inspect(files: dict[str, bytes]) -> dict[str, sources.Source]:
    if CONFIG_FILE not in files:
        raise ValueError(f"the project has no {CONFIG_FILE}")
    for path in files:
        if len(path) > MAX_PATH_CHARACTERS:
            raise ValueError(f"the path {path[:50]!r}... has over {MAX_PATH_CHARACTERS} characters")
        parts = path.split("/")
        inside_a_file = any("/".join(parts[:depth]) in files for depth in range(1, len(parts)))
        if inside_a_file or not path.isprintable() or any(_is_bad_name(part) for part in parts):
            raise ValueError(f"{path!r} cannot be the path of a file in a project")
    return {path: sources.inspect_source(path, files[path]) for path in sorted(files) if path.endswith(".py")}


def _is_bad_name(part: str) -> bool:
    return part in ("", ".", "..") or len(part.encode()) > 255


def _validate(config: Config, found: dict[str, sources.Source]) -> Config:
    on_disk = {name: source for path, source in found.items() if re.fullmatch(r"[\w-]+", name := path[:-3])}
    unlisted = {name: Script() for name, source in on_disk.items() if source.is_script}
    scripts = {}
    for name, script in (config.scripts | unlisted | config.scripts).items():
        key = f"scripts.{name}"
        if name not in on_disk:
            raise BadKey(key, f"there is no file {name}.py{suggestion(name, on_disk)}")
        scripts[name] = replace(
            script,
            max_concurrency=_limit(script, key),
            concurrency_key=script.concurrency_key or name,
            triggers=list(_checked_triggers(script, config, key)),
        )
    _check_answerers(scripts)
    return replace(config, scripts=scripts)


def _limit(script: Script, key: str) -> int | None:
    if script.stage == "learning" and (script.max_concurrency or 1) > 1:
        raise BadKey(f"{key}.max_concurrency", 'stage = "learning" means one run at a time')
    return script.max_concurrency or (None if script.stage == "codified" else 1)


def _checked_triggers(script: Script, config: Config, script_key: str) -> Iterator[Trigger]:
    if script.stage and len({type(trigger) for trigger in script.triggers}) > 1:
        raise BadKey(f"{script_key}.triggers", "a script with a stage may have only one kind of trigger")
    names: Counter[str] = Counter()
    for number, trigger in enumerate(script.triggers, 1):
        key = f"{script_key}.triggers[{number}]"
        trigger = trigger.checked(config, key)
        name = trigger.name or trigger.default_name()
        names[name] += 1
        if names[name] > 1 and not trigger.name and not trigger.minted:
            name = f"{name}-{names[name]}"
        elif names[name] > 1:  # a minted URL follows its trigger's name, which a reordering must not change
            raise BadKey(key, f"another trigger of this script is called {name}; give each its own name")
        yield replace(trigger, name=name)


def _check_answerers(scripts: dict[str, Script]) -> None:
    answerers: dict[str | None, list[tuple[str, Trigger]]] = {}
    for name, script in scripts.items():
        for trigger in script.triggers:
            if isinstance(trigger, ApiService):
                answerers.setdefault(trigger.endpoint, []).append((name, trigger))
    for endpoint, rivals in answerers.items():
        for (first, one), (second, other) in itertools.combinations(rivals, 2):
            if not filters.exclusive(one.when, other.when):
                raise BadKey(
                    f"endpoints.{endpoint}",
                    f"{first} and {second} could both answer one api_service call; "
                    "give their `when` different values for the same path",
                )


def _share_keys(scripts: dict[str, Script]) -> tuple[dict[str, Script], list[dict[str, object]]]:
    lowest: dict[str, int] = {}
    for script in scripts.values():
        if (limit := script.max_concurrency) is not None:
            lowest[script.concurrency_key] = min(limit, lowest.get(script.concurrency_key, limit))
    shared = {name: replace(s, max_concurrency=lowest.get(s.concurrency_key)) for name, s in scripts.items()}
    lowered: list[dict[str, object]] = [
        {"script": name, "key": new.concurrency_key, "from": old.max_concurrency, "to": new.max_concurrency}
        for (name, old), new in zip(scripts.items(), shared.values(), strict=True)
        if old.max_concurrency != new.max_concurrency
    ]
    return shared, lowered
