"""Checks a setting's value against its annotation."""

import dataclasses
import math
from collections.abc import Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeAliasType, Union, get_args, get_origin

from trainer.config.signature import Signature
from trainer.errors import UsageError, did_you_mean, suggest

TYPE_DESCRIPTIONS = {bool: "true or false", int: "a whole number", float: "a number", str: "text", NoneType: "null"}


def check_value(key: str, value: Any, annotation: Any) -> Any:
    """Return `value` converted to `annotation`, or raise a `UsageError` that names `key` and the expected type."""
    annotation = _unwrap_alias(annotation)
    if isinstance(annotation, type) and dataclasses.is_dataclass(annotation):
        return check_keys(key, value, Signature(field_types(annotation)))
    try:
        return _convert_value(value, annotation)
    except ValueError:
        *alternatives, last_alternative = _describe_annotation(annotation)
        expected = f"{', '.join(alternatives)} or {last_alternative}" if alternatives else last_alternative
        hint = did_you_mean(value, _list_literal_values(annotation)) if isinstance(value, str) else ""
        raise UsageError(f"{key} must be {expected}, not {'null' if value is None else repr(value)}.{hint}") from None


def check_keys(prefix: str, node: Any, signature: Signature) -> dict[str, Any]:
    """Return `node`, the section named `prefix`, converted to `signature`'s types. Reject unknown or missing keys."""
    if not isinstance(node, Mapping):
        raise UsageError(f"{prefix} must be a group of settings, not {node!r}.")
    key_prefix = f"{prefix}." if prefix else ""
    for name in node:
        if name not in signature.types and not signature.accepts_unknown_keys:
            known_keys = [key_prefix + key for key in signature.types]
            key = f"{key_prefix}{name}"
            raise UsageError(f"There is no setting '{key}'. {suggest(key, known_keys)}")
    missing_keys = sorted(signature.required - node.keys())
    if missing_keys:
        raise UsageError(f"{key_prefix}{missing_keys[0]} must be set.")
    return {
        name: check_value(f"{key_prefix}{name}", value, signature.types.get(name, Any)) for name, value in node.items()
    }


def field_types(cls: Any) -> dict[str, Any]:
    """Return the annotation of each field of the dataclass `cls`, by name."""
    return {field.name: field.type for field in dataclasses.fields(cls)}


def _unwrap_alias(annotation: Any) -> Any:
    """Return the annotation that a `type` statement names, with any type arguments substituted."""
    origin = get_origin(annotation)
    if isinstance(origin, TypeAliasType):
        return _unwrap_alias(origin.__value__[get_args(annotation)])
    return _unwrap_alias(annotation.__value__) if isinstance(annotation, TypeAliasType) else annotation


def _convert_value(value: Any, annotation: Any) -> Any:
    annotation = _unwrap_alias(annotation)
    origin = get_origin(annotation)
    args = get_args(annotation)
    if origin in (Union, UnionType):
        for option in args:
            try:
                return _convert_value(value, option)
            except ValueError:
                continue
        raise ValueError
    if origin is Annotated:
        base, rule, *conversions = args
        value = _convert_value(value, base)
        _require_condition(rule.holds(value))
        return conversions[0](value) if conversions else value
    if origin is list:
        _require_condition(isinstance(value, list))
        return [_convert_value(item, args[0]) for item in value]
    if origin is Literal:
        _require_condition(value in args)
        return args[args.index(value)]
    if annotation in (int, float):
        _require_condition(
            type(value) in (int, float) and math.isfinite(value) and (annotation is float or value == int(value))
        )
        return annotation(value)
    _require_condition(annotation not in TYPE_DESCRIPTIONS or isinstance(value, annotation))
    return value


def _require_condition(condition: object) -> None:
    if not condition:
        raise ValueError


def _describe_annotation(annotation: Any) -> list[str]:
    annotation = _unwrap_alias(annotation)
    origin = get_origin(annotation)
    args = get_args(annotation)
    if origin in (Union, UnionType):
        return [text for option in args for text in _describe_annotation(option)]
    if origin is Annotated:
        return [args[1].text]
    if origin is list:
        return [f"a list, each item {' or '.join(_describe_annotation(args[0]))}"]
    return [str(name) for name in args] if origin is Literal else [TYPE_DESCRIPTIONS.get(annotation, str(annotation))]


def _list_literal_values(annotation: Any) -> list[Any]:
    annotation = _unwrap_alias(annotation)
    args = get_args(annotation)
    return (
        list(args)
        if get_origin(annotation) is Literal
        else [name for option in args for name in _list_literal_values(option)]
    )
