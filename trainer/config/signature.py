"""What a `_target_` accepts, read from its source. Importing it would import torch, which takes seconds."""

import ast
import importlib.util
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import GenericAlias, NoneType
from typing import Any, Literal

from trainer import values
from trainer.errors import UsageError


@dataclass(frozen=True)
class Signature:
    """The settings of a class or function.

    Attributes:
        types: Each setting's annotation.
        required: The settings that have no default.
        accepts_unknown_keys: Whether other settings may be accepted too.
        takes: For a model, the kinds of data that it takes; empty if it doesn't say.
        gives: For a source, the kind of data that it gives.
    """

    types: dict[str, Any]
    required: frozenset[str] = frozenset()
    accepts_unknown_keys: bool = False
    takes: tuple[str, ...] = ()
    gives: str | None = None


type Aliases = dict[str, ast.expr]  # a module's `type` statements, by name

UNKNOWN = Signature({}, accepts_unknown_keys=True)
TYPES = vars(values) | {"bool": bool, "int": int, "float": float, "str": str}


@cache
def read_signature(target: str, supplied_count: int) -> Signature:
    """Read the import path `target`, skipping the first `supplied_count` arguments, which the program supplies."""
    module, _, name = target.rpartition(".")
    statements = _parse_module(module, target)
    definition = next((node for node in statements if getattr(node, "name", None) == name), None)
    aliases = {node.name.id: node.value for node in statements if isinstance(node, ast.TypeAlias)}
    if isinstance(definition, ast.FunctionDef):
        return _read_arguments(definition.args, supplied_count, aliases)
    if not isinstance(definition, ast.ClassDef):
        return UNKNOWN
    signature = _read_base_signatures(definition, statements, module, supplied_count)
    if any(ast.unparse(decorator).startswith("dataclass") for decorator in definition.decorator_list):
        signature = _add_dataclass_fields(signature, definition, aliases) if not supplied_count else UNKNOWN
    for node in definition.body:
        match node:
            case ast.FunctionDef("__init__"):
                signature = replace(
                    _read_arguments(node.args, supplied_count + 1, aliases),
                    takes=signature.takes,
                    gives=signature.gives,
                )
            case ast.Assign([ast.Name("takes" | "gives" as attribute)], value):
                signature = replace(signature, **{attribute: ast.literal_eval(value)})
    return signature


def _read_base_signatures(
    definition: ast.ClassDef, statements: list[ast.stmt], module: str, supplied_count: int
) -> Signature:
    """Read the base classes that the module defines, or imports by name."""
    module_by_class = {
        node.name: module for node in statements if isinstance(node, ast.ClassDef) and node is not definition
    }
    for node in statements:
        if isinstance(node, ast.ImportFrom) and not node.level:
            module_by_class |= {alias.name: str(node.module) for alias in node.names}
    base_signatures = [
        read_signature(f"{module_by_class[name]}.{name}", supplied_count) if name in module_by_class else UNKNOWN
        for name in map(ast.unparse, definition.bases)
    ]
    primary_base, *secondary_bases = base_signatures or [UNKNOWN]
    types = {name: annotation for base in (*secondary_bases, primary_base) for name, annotation in base.types.items()}
    return replace(primary_base, types=types)


def _add_dataclass_fields(inherited: Signature, definition: ast.ClassDef, aliases: Aliases) -> Signature:
    fields = {ast.unparse(node.target): node for node in definition.body if isinstance(node, ast.AnnAssign)}
    types = inherited.types | {name: _evaluate_annotation(node.annotation, aliases) for name, node in fields.items()}
    required = inherited.required | {name for name, node in fields.items() if node.value is None}
    return replace(inherited, types=types, required=required, accepts_unknown_keys=False)


def _parse_module(module: str, target: str) -> list[ast.stmt]:
    package, *submodules = module.split(".")
    spec: ModuleSpec | None = importlib.util.find_spec(package) if package else None
    if spec is None:
        raise UsageError(
            f"Can't find '{target}': there is no {package or target}.py in the current directory, or installed."
        )
    for part in submodules:
        spec = spec and PathFinder.find_spec(part, list(spec.submodule_search_locations or []))
    if spec is None or not spec.origin or not spec.origin.endswith(".py"):
        return []
    try:
        return ast.parse(Path(spec.origin).read_bytes()).body
    except SyntaxError as error:
        raise UsageError(f"{spec.origin}, line {error.lineno}: {error.msg}") from None


def _read_arguments(arguments: ast.arguments, skipped_count: int, aliases: Aliases) -> Signature:
    positional = (arguments.posonlyargs + arguments.args)[skipped_count:]
    required = positional[: max(0, len(positional) - len(arguments.defaults))]
    required += [arg for arg, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True) if not default]
    types = {arg.arg: _evaluate_annotation(arg.annotation, aliases) for arg in positional + arguments.kwonlyargs}
    return Signature(types, frozenset(arg.arg for arg in required), accepts_unknown_keys=arguments.kwarg is not None)


def _evaluate_annotation(annotation: ast.expr | None, aliases: Aliases) -> Any:
    """Return the type that an annotation names, without running it. An unsupported one is `Any`."""
    match annotation:
        case ast.Constant(None):
            return NoneType
        case ast.Name(name) if name in aliases:
            other_aliases = {key: value for key, value in aliases.items() if key != name}  # ends a recursive alias
            return _evaluate_annotation(aliases[name], other_aliases)
        case ast.Name(name):
            return TYPES.get(name, Any)
        case ast.BinOp(left, ast.BitOr(), right):
            return _evaluate_annotation(left, aliases) | _evaluate_annotation(right, aliases)
        case ast.Subscript(ast.Name("list"), item):
            return GenericAlias(list, _evaluate_annotation(item, aliases))
        case ast.Subscript(ast.Name("Literal"), options):
            with suppress(ValueError):
                return Literal[ast.literal_eval(options)]
    return Any


def make_importable(directories: Sequence[str]) -> None:
    """Append `directories` to `sys.path`. They come last, so that a user's `random.py` shadows no module."""
    sys.path += [directory for directory in directories if directory not in sys.path]
