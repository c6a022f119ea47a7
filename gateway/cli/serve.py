"""The `serve` command."""

import contextlib
import functools
import gc
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from actors.refusals import Refusal, suggestion
from gateway.cli import display
from gateway.cli.options import Options, command, plain
from gateway.cli.sizes import read_amount

if TYPE_CHECKING:
    from actors.settings import Settings
    from gateway.reloading import Reloader
    from gateway.server import Startup


def _option(name: str, help: str, **more: Any) -> Any:
    return typer.Option(envvar=f"FAIRLANE_{name.upper()}", help=help, **more)


@command("serve")
def serve(
    options: Options,
    folders: Annotated[
        list[Path] | None, typer.Argument(metavar="[DIR]...", help="Projects to publish.")
    ] = None,
    host: Annotated[str, _option("host", "The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, _option("port", "The port; 0 picks a free one.")] = 8700,
    database: Annotated[str | None, _option("database", "A postgresql:// URL, in place of SQLite.")] = None,
    node_address: Annotated[str | None, _option("node_address", "HOST:PORT for other nodes.")] = None,
    slots: Annotated[int, _option("slots", "How many runs execute at once.")] = 64,
    slice: Annotated[str, _option("slice", "How long a run keeps its slot while others wait.")] = "1s",
    grace: Annotated[str, _option("grace", "How long calls in flight get at shutdown.")] = "30s",
    public_url: Annotated[str | None, _option("public_url", "The address that senders use.")] = None,
    limit: Annotated[list[str] | None, _option("limit", "Change a limit.", metavar="NAME=VALUE")] = None,
    express: Annotated[bool, _option("express", "Read plain door requests ahead of Hypercorn.")] = True,
    reload: Annotated[bool, _option("reload", "Publish each DIR again when its files change.")] = False,
    tls_cert: Annotated[Path | None, _option("tls_cert", "Serve HTTPS with this PEM chain.")] = None,
    tls_key: Annotated[Path | None, _option("tls_key", "Its key, if that is in another file.")] = None,
    log_format: Annotated[str, _option("log_format", "text or json.")] = "text",
    log_level: Annotated[str, _option("log_level", "error, warning, or info for each run.")] = "warning",
    otlp_endpoint: Annotated[str | None, _option("otlp_endpoint", "Send traces to this collector.")] = None,
) -> None:
    """Run the server, and publish each DIR as a trusted tenant."""
    gc.disable()  # until the runtime is imported
    from actors.project.folder import CONFIG_FILE
    from gateway import logs, production
    from gateway.cli import local
    from gateway.data_folder import DataFolder

    logs.configure(log_format, log_level)
    settings = _settings([f"slots={slots}", f"slice={slice}", f"grace={grace}", *(limit or ())])

    if public_url and not re.fullmatch(r"https?://[^\s/?#]+[^\s?#]*", public_url):
        raise Refusal(
            "BAD_REQUEST", f"--public-url must be an http:// or https:// address, not {public_url!r}"
        )

    if node_address and not database:
        raise Refusal("BAD_REQUEST", "--node-address needs --database: only PostgreSQL makes a cluster")
    if reload and database:
        raise Refusal("BAD_REQUEST", "--reload is for SQLite; on PostgreSQL, use `fairlane publish`")

    def load(paths: list[Path]) -> list["Startup"]:
        return [local.load(path, options, settings) for path in paths]

    folders = folders or [Path()] * reload
    reloaders = [_reloader(path, options, settings) for path in folders if reload]
    projects = load(folders)
    names = [f"{draft.config.tenant}/{draft.config.environment}" for draft, _ in projects]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise Refusal(
            "BAD_PROJECT", f"two of these projects are {twice}; give each its own tenant or environment"
        )

    def announce(url: str, published: list[dict[str, Any]]) -> None:
        production.tell_systemd_ready()
        options.show({"url": url, "projects": published}, _serving)
        if not options.json and (address := folder.address()):
            display.console_link(public_url or url, address[1])

    folder = DataFolder(options.data)
    spawner = folder.take()
    spawner.start_early()  # it imports what it needs on another core, while this process does
    from gateway.server import Server

    kind: Callable[..., Server] = Server
    if database:
        from gateway.cluster.server import ClusterServer

        kind = functools.partial(ClusterServer, database=database, node_address=node_address)
    kind(
        folder=folder,
        spawner=spawner,
        settings=settings,
        host=host,
        port=port,
        public_url=public_url,
        express=express,
        projects=projects,
        first_projects=lambda: load([Path()] if Path(CONFIG_FILE).is_file() else []),
        announce=announce,
        reloaders=reloaders,
        tls=production.tls(folder, tls_cert, tls_key),
        endings=production.endings(log_level, otlp_endpoint),
    ).run()


def _reloader(folder: Path, options: Options, settings: "Settings") -> "Reloader":
    from gateway.cli import local
    from gateway.reloading import Reloader

    def tell(outcome: dict[str, Any] | Refusal) -> None:
        with contextlib.suppress(OSError):  # a closed terminal must not end the server
            if isinstance(outcome, Refusal):
                print(plain(f"fairlane: {folder} is not reloaded: {outcome.message}"), file=sys.stderr)
            else:
                options.show(outcome, display.publication)

    return Reloader(folder, settings.project_bytes, lambda: local.load(folder, options, settings), tell)


def _serving(report: dict[str, Any]) -> None:
    for project in report["projects"]:
        display.publication(project)
    display.say(f"Fairlane is listening on {report['url']}")


def _settings(assignments: list[str]) -> "Settings":
    from actors.settings import DURATIONS, Settings

    names, values = Settings.__struct_fields__, {}
    for name, _, text in (assignment.partition("=") for assignment in assignments):
        if name not in names:
            raise Refusal("BAD_REQUEST", f"there is no limit {name}{suggestion(name, names)}")
        try:
            values[name] = _duration(name, text) if name in DURATIONS else _amount(name, text)
        except ValueError as error:
            raise Refusal("BAD_REQUEST", f"{name}: {error}") from None
    return Settings(**values)


def _duration(name: str, text: str) -> int:
    from fairlane.durations import microseconds

    is_bare = re.fullmatch(r"[\d.]+", text)
    if is_bare and name == "retention":  # days that are taken for seconds would delete the history
        raise ValueError(f"it needs a unit, as in {text}d")
    value = microseconds(float(text) if is_bare else text)
    if not value and name != "grace":
        raise ValueError(f"it must be above zero, not {text!r}")
    return value


def _amount(name: str, text: str) -> int:
    try:
        return read_amount(text, is_size=name.endswith("_bytes"))
    except ValueError as wanted:
        raise ValueError(f"it must be {wanted}, not {text!r}") from None
