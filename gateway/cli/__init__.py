"""The `fairlane` command.

A module of this package adds commands with `@command("name")`, or to a `group("name", ...)`. Start-up time is
mostly imports, so only the modules that name the command being run are imported, and they import the
runtime only inside the functions that need it.
"""

import gc
import importlib
import io
import re
import sys
from pathlib import Path


def load_commands(name: str = "") -> None:
    """Import the modules that add this command, or all of them if none does."""
    sources = {path.stem: path.read_bytes() for path in sorted(Path(__file__).parent.glob("[a-z]*.py"))}

    def adding(pattern: str) -> list[str]:
        mention = re.compile(rf'(?:command|group)\(\s*"{pattern}"'.encode(errors="replace"))
        return [module for module, source in sources.items() if mention.search(source)]

    for module in adding(re.escape(name)) or adding(r"[\w-]+"):
        importlib.import_module(f"{__name__}.{module}")


def main() -> None:
    gc.disable()  # importing makes no garbage worth looking for
    from actors.refusals import Refusal
    from gateway.cli.options import app, fail

    load_commands(*sys.argv[1:2])
    gc.freeze()
    gc.enable()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="fairlane")
    except Refusal as refusal:
        fail(refusal)
    except UnicodeError as error:
        fail(Refusal("BAD_REQUEST", f"an argument or the input is not UTF-8 text: {error}"))
    except OSError as error:
        fail(Refusal("BAD_REQUEST", f"{error.filename}: {error.strerror}" if error.filename else str(error)))
