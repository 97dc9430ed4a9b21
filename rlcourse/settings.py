"""Frozen hyperparameters, with descriptions, that are validated against their annotations."""

import inspect
import math
import numbers
import os
from collections.abc import Callable
from dataclasses import Field, dataclass, field, fields
from types import NoneType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np


@dataclass(frozen=True)
class Range:
    """The finite numbers from `low` to `high`."""

    low: float
    high: float = math.inf
    exclude_low: bool = False

    def __contains__(self, value: float) -> bool:
        above = value > self.low if self.exclude_low else value >= self.low
        return above and value <= self.high and value != math.inf

    def __str__(self) -> str:
        if self.high == math.inf:
            return f"above {self.low:,}" if self.exclude_low else f"of at least {self.low:,}"
        if self.exclude_low:
            return f"above {self.low:,} and at most {self.high:,}"
        return f"from {self.low:,} to {self.high:,}"


Fraction = Annotated[float, Range(0, 1)]
Positive = Annotated[float, Range(0, exclude_low=True)]
NonNegative = Annotated[float, Range(0)]
Finite = Annotated[float, Range(-1e9, 1e9)]
Count = Annotated[int, Range(1)]
Steps = Annotated[int, Range(0)]
Width = Annotated[int, Range(1, 4096)]
Widths = tuple[Width, ...]
Convolutions = tuple[tuple[Width, Count, Count], ...]  # each layer's filters, kernel and stride
Activation = Literal["relu", "tanh"]


def hparam[T](default: T, doc: str) -> T:
    """Declare a hyperparameter. A subclass that only changes `default` inherits `doc`."""
    return field(default=default, doc=doc)


def describe_allowed_values(annotation: Any) -> str:
    """Return the values that `annotation` allows, for error messages and reference pages."""
    origin, args = get_origin(annotation), get_args(annotation)
    if origin is Union:
        return ", or ".join(map(describe_allowed_values, args))
    if origin is Annotated:
        return f"{'an integer' if args[0] is int else 'a number'} {args[1]}"
    if origin is tuple and args[-1] is Ellipsis:
        return f"a tuple in which each element is {describe_allowed_values(args[0])}"
    if origin is tuple:
        return f"a tuple of {len(args)} values"
    if origin is Literal:
        return "one of " + ", ".join(map(repr, args))
    names = {Callable: "a function", bool: "True or False", NoneType: "None"}
    return names.get(kind := origin or annotation) or f"an instance of {kind.__name__}"


def read_integer_variable(name: str, annotation: Any) -> int | None:
    """Return the environment variable `name`, validated as `annotation`, or None if it is blank."""
    text = os.environ.get(name, "").strip()
    if not text:
        return None
    return validate_value(name, int(text) if text.isdecimal() else text, annotation)


def validate_value(name: str, value: Any, annotation: object) -> Any:
    """Return `value` as the built-in type of `annotation`. Raise ValueError if it is invalid."""
    origin, args = get_origin(annotation), get_args(annotation)
    if isinstance(value, np.generic):
        value = value.item()

    if origin is Union and args[1:] == (NoneType,):
        return None if value is None else validate_value(name, value, args[0])
    if origin is Annotated and isinstance(args[1], Range):
        kind, allowed = args[:2]
        is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
        if is_number and value in allowed and (kind is float or value == int(value)):
            return kind(value)
    elif origin is tuple:
        if isinstance(value, tuple | list) and args[-1] is Ellipsis:
            return tuple(validate_value(f"each of {name}", item, args[0]) for item in value)
        if isinstance(value, tuple | list) and len(value) == len(args):
            return tuple(validate_value(name, *pair) for pair in zip(value, args, strict=True))
    elif _is_allowed(value, annotation):
        return value
    message = f"{name} must be {describe_allowed_values(annotation)}; got {value!r}"
    if inspect.isclass(value) and issubclass(value, Settings):
        message += f". Instantiate the class: {value.__name__}()"
    raise ValueError(message)


def _is_allowed(value: object, annotation: object) -> bool:
    """Check a literal, function, bool or `Settings`. Other annotations allow any `value`."""
    if get_origin(annotation) is Literal:
        return value in get_args(annotation)
    if get_origin(annotation) is Callable:
        return callable(value)
    if inspect.isclass(annotation) and issubclass(annotation, (bool, Settings)):
        return isinstance(value, annotation)
    return True


def get_descriptions(settings_class: type) -> dict[str, str]:
    """Return the description of each hyperparameter of `settings_class`, inherited or its own."""
    return {
        name: member.doc
        for namespace in map(vars, reversed(settings_class.__mro__))
        # Until @dataclass has processed a class, its own fields are class attributes.
        for name, member in [*namespace.get("__dataclass_fields__", {}).items(), *namespace.items()]
        if isinstance(member, Field) and member.doc
    }


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Base class of agents and replay methods. Every field is validated on construction."""

    def __init_subclass__(cls, **kwargs: object) -> None:
        """Append the descriptions of the hyperparameters to the docstring that `help` shows."""
        super().__init_subclass__(**kwargs)
        lines = "".join(f"\n    {name}: {doc}" for name, doc in get_descriptions(cls).items())
        if lines not in (docstring := cls.__doc__ or ""):
            cls.__doc__ = f"{docstring.rstrip()}\n\nHyperparameters:{lines}"

    def __post_init__(self) -> None:
        annotations = get_type_hints(type(self), include_extras=True)
        for name in (member.name for member in fields(self)):
            label = f"{type(self).__name__}: {name}"
            value = validate_value(label, getattr(self, name), annotations[name])
            object.__setattr__(self, name, value)
