"""A script as a tool: its description and the schema of its input, read from its source and never run."""

import ast
import contextlib
import json
import warnings
from typing import Any

import msgspec

Schema = dict[str, Any]
SCHEMA_NAME = "INPUT_SCHEMA"
CLASS_NAME = "Input"
MAX_TYPES = 2000  # classes that name each other twice over double the schema at each level
_PLAIN_TYPES = {
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "None": "null",
    **dict.fromkeys(("list", "List", "Sequence"), "array"),
    **dict.fromkeys(("dict", "Dict", "Mapping"), "object"),
}


class Signature(msgspec.Struct, frozen=True):
    description: str
    schema: Schema


def signature_of(script: str, source: bytes) -> Signature:
    """Raises ValueError with file, line and cause."""
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(source)
    names = _top_level(tree)
    main = names.get("main")
    own = ast.get_docstring(main) if isinstance(main, ast.FunctionDef) else None
    description = own or ast.get_docstring(tree) or f"Runs the script {script}."
    stated = names.get(SCHEMA_NAME) or names.get(CLASS_NAME)
    if stated is None:
        return Signature(description, {"type": "object"})
    try:
        schema = _literal_schema(stated) if SCHEMA_NAME in names else _Types(names).named(CLASS_NAME)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{script}.py, line {stated.lineno}: {error}") from None
    return Signature(description, schema if schema.get("type") == "object" else {"type": "object"})


def _top_level(tree: ast.Module) -> dict[str, ast.stmt | ast.expr]:
    names: dict[str, ast.stmt | ast.expr] = {}
    for node in tree.body:
        match node:
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                names[name] = node
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
            ):
                names[name] = value
    return names


def _literal(node: ast.AST) -> Any:
    """Raises ValueError unless it is written out, and JSON can say it."""
    try:
        return json.loads(json.dumps(ast.literal_eval(node), allow_nan=False))
    except (TypeError, ValueError):
        raise ValueError("it may hold only literal JSON values, as it is read and not run") from None


def _literal_schema(node: ast.AST) -> Schema:
    try:
        schema = _literal(node)
    except ValueError as error:
        raise ValueError(f"{SCHEMA_NAME}: {error}") from None
    if not isinstance(schema, dict) or schema.setdefault("type", "object") != "object":
        raise ValueError(f'{SCHEMA_NAME} must be a JSON Schema with "type": "object"')
    # A client that cannot read one tool's schema lists none of the tools.
    properties, required = schema.get("properties", {}), schema.get("required", [])
    if not (isinstance(properties, dict) and all(isinstance(each, dict) for each in properties.values())):
        raise ValueError(
            f'{SCHEMA_NAME}: "properties" must give each name a schema, like {{"type": "string"}}'
        )
    if not (isinstance(required, list) and all(isinstance(each, str) for each in required)):
        raise ValueError(f'{SCHEMA_NAME}: "required" must be a list of names')
    return schema


def _name(node: ast.expr) -> str:
    """Its last part, so that `typing.Literal` is `Literal`."""
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.Constant(value=None):
            return "None"
    return ""


def _unquoted(node: ast.expr) -> ast.expr:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        with contextlib.suppress(SyntaxError):
            return ast.parse(node.value.strip(), mode="eval").body
    return node


def _generic(node: ast.expr) -> tuple[str, list[ast.expr]]:
    node = _unquoted(node)
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
        return "Union", [node.left, node.right]
    if isinstance(node, ast.Subscript):
        return _name(node.value), node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    return _name(node), []


def _is_required(annotation: ast.expr, total: bool) -> bool:
    match _generic(annotation):
        case ("Required" | "NotRequired") as marker, _:
            return marker == "Required"
        case "Annotated" | "ReadOnly", [inner, *_]:
            return _is_required(inner, total)
    return total


class _Types:
    """Annotations as schemas. What it does not know accepts anything."""

    def __init__(self, names: dict[str, ast.stmt | ast.expr]) -> None:
        self._names = names
        self._open: set[str] = set()  # a type that contains itself is cut off there
        self._count = 0

    def named(self, name: str) -> Schema:
        node = self._names.get(name)
        if node is None or name in self._open:
            return {}
        self._open.add(name)
        schema = self._class(node) if isinstance(node, ast.ClassDef) else self._of(node)
        self._open.remove(name)
        return schema

    def _of(self, node: ast.stmt | ast.expr) -> Schema:
        self._count += 1
        if self._count > MAX_TYPES:
            raise ValueError(f"{CLASS_NAME} has more than {MAX_TYPES} parts")
        match _generic(node) if isinstance(node, ast.expr) else None:
            case "Required" | "NotRequired" | "ReadOnly", [inner]:
                return self._of(inner)
            case "Annotated", [inner, ast.Constant(value=str(description)), *_]:
                return self._of(inner) | {"description": description}
            case "Annotated", [inner, *_]:
                return self._of(inner)
            case "Optional", [inner]:
                return self._union([inner, ast.Constant(None)])
            case "Union", members:
                return self._union(members)
            case "Literal", members:
                with contextlib.suppress(ValueError):
                    return {"enum": [_literal(each) for each in members]}
            case name, [item] if _PLAIN_TYPES.get(name) == "array":
                return {"type": "array", "items": self._of(item)}
            case name, [_, value] if _PLAIN_TYPES.get(name) == "object":
                return {"type": "object", "additionalProperties": self._of(value)}
            case name, [] if name in self._names:
                return self.named(name)
            case name, [] if name in _PLAIN_TYPES:
                return {"type": _PLAIN_TYPES[name]}
        return {}

    def _union(self, members: list[ast.expr]) -> Schema:
        schemas = [self._of(each) for each in members]
        choices = [choice for each in schemas for choice in each.get("anyOf", [each])]
        return {"anyOf": choices} if choices and all(choices) else {}

    def _class(self, node: ast.ClassDef) -> Schema:
        bases = [self._of(base) for base in node.bases]
        inherited = [base for base in bases if "properties" in base]
        if not inherited and "TypedDict" not in map(_name, node.bases):
            return {}
        properties = {name: each for base in inherited for name, each in base["properties"].items()}
        required = [name for base in inherited for name in base["required"]]
        total = not any(each.arg == "total" and ast.unparse(each.value) == "False" for each in node.keywords)
        for field in node.body:
            if isinstance(field, ast.AnnAssign) and isinstance(field.target, ast.Name):
                properties[field.target.id] = self._of(field.annotation)
                if _is_required(field.annotation, total):
                    required.append(field.target.id)
        return {"type": "object", "properties": properties, "required": list(dict.fromkeys(required))}
