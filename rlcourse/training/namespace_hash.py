"""Detects assignments to library modules and classes, which a worker process would not have."""

import hashlib
import sys
from collections.abc import Iterable
from types import FunctionType, ModuleType

from rlcourse.parallel.user_code import is_user_module
from rlcourse.training.package_hash import PATCHABLE


def compute_namespace_digests(classes: Iterable[type] = ()) -> dict[str, str]:
    """Hash what a user may have reassigned in this package's modules, and in those of `classes`.

    Functions count by name, so this detects a replacement without reading any code.
    """
    names = {name for name in list(sys.modules) if name.startswith(PATCHABLE)}
    names |= {base.__module__ for cls in classes for base in cls.__mro__} - {"builtins"}
    return {
        f"The module {name}": _hash_module(sys.modules[name])
        for name in names
        if not is_user_module(name)
    }


def _hash_module(module: ModuleType) -> str:
    return hashlib.sha256(ascii(_describe_value(module)).encode()).hexdigest()


def _describe_value(value: object, is_definition: bool = True) -> object:
    """Return the constants of `value` and the names of its functions, as nested lists."""
    match value:
        case bool() | int() | float() | str() | None:
            return value
        case list() | tuple():
            return [_describe_value(item, False) for item in value]
        case dict():
            return [_describe_value(item, False) for item in value.items()]
        case ModuleType() if is_definition:
            return [
                (
                    name,
                    _describe_value(member, getattr(member, "__module__", None) == value.__name__),
                )
                for name, member in sorted(vars(value).items())
                if name.isupper() or callable(member)
            ]
        case type() if is_definition:
            return [
                (name, _describe_value(member, False))
                for name, member in sorted(vars(value).items())
                if callable(member) or not name.startswith("__")
            ]
        case FunctionType() | type():
            return value.__module__, value.__qualname__
    return type(value).__name__
