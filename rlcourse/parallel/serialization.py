"""Pickle objects for worker processes, including user code as it is in memory."""

import functools
import io
import os
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib import metadata
from types import ModuleType
from typing import Any

import cloudpickle

from rlcourse.parallel.user_code import is_user_module

MemoizedFunction: Any = type(functools.cache(len))


class SerializationError(TypeError):
    """An object cannot be pickled for a worker process."""


def serialize(value: object) -> tuple[bytes, list[type]]:
    """Return a payload for `deserialize`, and the classes that it contains by value.

    User modules are pickled by value where possible, because a worker may have no copy of the
    source file, or a newer one.
    """
    with suppress(Exception), _pickle_user_modules_by_value():
        return _dump_with_classes(value)
    try:
        return _dump_with_classes(value)
    except Exception as error:
        raise SerializationError(
            "The agent and the environment are copied to each worker process, but they reference "
            f"an object that cannot be copied, such as a widget or an open file: {error}"
        ) from error


def deserialize(payload: bytes) -> tuple[Any, list[type]]:
    """Return the value in `payload`, and this process's copies of its by-value classes."""
    unpickler = pickle.Unpickler(io.BytesIO(payload))
    return unpickler.load(), unpickler.load()


def forget_deserialized_classes() -> None:
    """Make `deserialize` create new classes. An updated one would keep its deleted attributes."""
    cloudpickle.cloudpickle._DYNAMIC_CLASS_TRACKER_BY_ID.clear()


def serialize_response(value: object, classes: Sequence[type]) -> bytes:
    """Pickle `value`, with each of `classes` replaced by its index.

    Unpickling a class by value in the process that defined it would overwrite its methods.
    """
    indices = {id(cls): index for index, cls in enumerate(classes)}

    class ResponsePickler(_UserCodePickler):
        def persistent_id(self, value: object) -> int | None:
            return indices.get(id(value))

    ResponsePickler(buffer := io.BytesIO()).dump(value)
    return buffer.getvalue()


def deserialize_response(payload: bytes, classes: Sequence[type]) -> Any:
    """Invert `serialize_response`, given the `classes` that `serialize` returned."""

    class ResponseUnpickler(pickle.Unpickler):
        def persistent_load(self, index: int) -> type:
            return classes[index]

    return ResponseUnpickler(io.BytesIO(payload)).load()


class _UserCodePickler(cloudpickle.Pickler):
    """Lists the classes that it pickles by value in `classes`."""

    def __init__(self, buffer: io.BytesIO) -> None:
        super().__init__(buffer)
        self.classes: list[type] = []

    def reducer_override(self, value: Any) -> Any:
        # cloudpickle pickles a memoized function by name, which a worker cannot resolve.
        if type(value) is MemoizedFunction and is_user_module(value.__module__):
            return _memoize_function, (value.__wrapped__, value.cache_parameters())
        if value is os.environ:  # a copy would be detached from the worker's environment
            return getattr, (os, "environ")
        reduced = super().reducer_override(value)
        if isinstance(value, type) and reduced is not NotImplemented:
            self.classes.append(value)
        return reduced


def _memoize_function(function: Callable[..., object], parameters: dict[str, Any]) -> object:
    return functools.lru_cache(**parameters)(function)


def _dump_with_classes(value: object) -> tuple[bytes, list[type]]:
    pickler = _UserCodePickler(buffer := io.BytesIO())
    pickler.dump(value)
    pickler.dump(classes := pickler.classes.copy())
    return buffer.getvalue(), classes


@contextmanager
def _pickle_user_modules_by_value() -> Iterator[None]:
    registered = cloudpickle.list_registry_pickle_by_value()
    with ExitStack() as stack:
        for name, module in list(sys.modules.items()):
            if type(module) is not ModuleType or module.__name__ != name or name in registered:
                continue
            if is_user_module(name) and not _is_installed(name):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


@functools.cache
def _is_installed(module_name: str) -> bool:
    """Detect `pip install -e`. A by-value copy of Gymnasium, say, would duplicate its classes."""
    return any(metadata.distributions(name=module_name.partition(".")[0]))
