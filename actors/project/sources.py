"""What can be learnt from a project's Python files without executing them."""

import ast
import io
import tokenize
import warnings
from collections.abc import Mapping

import msgspec

from actors.project.tables import not_utf8
from fairlane.worker.modules import RESERVED

MAX_SOURCE_BYTES = 1 << 20  # compiling takes up to 500 times as much memory


class Source(msgspec.Struct, frozen=True):
    is_script: bool  # it has `def main(event)`
    secrets: list[str]  # named in `secret("...")`


def inspect_source(path: str, content: bytes) -> Source:
    """Raises ValueError with file, line and cause."""
    if len(content) > MAX_SOURCE_BYTES:
        raise ValueError(
            f"{path} is over {MAX_SOURCE_BYTES} bytes; split it, or keep its data in a data file"
        )
    _check_encoding(path, content)
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(content, path)
            compile(tree, path, "exec", dont_inherit=True)
    except SyntaxError as error:
        raise ValueError(f"{path}, line {error.lineno or 1}: {error.msg}") from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise ValueError(f"{path}: Python cannot compile it: {error}") from None
    secrets = [name for node in ast.walk(tree) if (name := _secret_named(node))]
    main = _main(tree)
    return Source(main is not None and [each.arg for each in main.args.args] == ["event"], secrets)


def _check_encoding(path: str, content: bytes) -> None:
    """Python's own message names neither the fix nor, for UTF-16, the cause."""
    try:
        encoding = tokenize.detect_encoding(io.BytesIO(content).readline)[0]
    except SyntaxError:
        encoding = "utf-8"
    try:
        content.decode(encoding)
    except UnicodeDecodeError as error:
        raise ValueError(f"{path}: {not_utf8(error)}") from None
    except LookupError as error:
        raise ValueError(f"{path}: {error}") from None


def check_script(name: str, files: Mapping[str, bytes]) -> None:
    """A `main` that is imported or assigned is found later, when a worker loads the file."""
    path = f"{name}.py"
    with warnings.catch_warnings(action="ignore"):
        main = _main(ast.parse(files[path], path))
    if main is None:
        return
    where, arguments = f"{path}, line {main.lineno}", main.args
    if isinstance(main, ast.AsyncFunctionDef):
        raise ValueError(f"{where}: main must be a plain def; put async code in a step")
    positional = len(arguments.posonlyargs + arguments.args)
    takes_one = (positional >= 1 or arguments.vararg) and positional - len(arguments.defaults) <= 1
    if not main.decorator_list and (not takes_one or None in arguments.kw_defaults):
        raise ValueError(f"{where}: main must take one argument, the event")


def check_module_name(path: str) -> None:
    top = path.partition("/")[0].removesuffix(".py")
    if top in RESERVED and top != "test" and path.count("/") == 0:
        raise ValueError(f"{path}: `import {top}` finds Python's own module, so rename this file")


def _main(tree: ast.Module) -> ast.FunctionDef | ast.AsyncFunctionDef | None:
    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    return next((function for function in reversed(functions) if function.name == "main"), None)


def _secret_named(node: ast.AST) -> str | None:
    match node:
        case ast.Call(
            func=ast.Name(id="secret") | ast.Attribute(value=ast.Name(id="fairlane"), attr="secret"),
            args=[ast.Constant(value=str(name))],
        ):
            return name
    return None
