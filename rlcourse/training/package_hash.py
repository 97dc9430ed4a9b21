"""A hash of this package's training code, which learners may edit or monkeypatch."""

import functools
import sys
from pathlib import Path
from types import FunctionType, ModuleType

from rlcourse.bundled import PACKAGE
from rlcourse.parallel.user_code import is_user_namespace
from rlcourse.training.content_hash import ContentHashError, compute_content_hash

ALGORITHM_PACKAGES = ["equations", "envs", "nets", "replay", "datasets", "planning", "agents"]
TRAINER_MODULES = ["training.trainer", "training.metrics"]
PATCHABLE = tuple(f"rlcourse.{name}" for name in [*ALGORITHM_PACKAGES, *TRAINER_MODULES])
SOURCE_PACKAGES = [*ALGORITHM_PACKAGES, "state", "parallel", "results", "training", "grading"]
SOURCE_FILES = sorted(PACKAGE.glob("*.py"))
SOURCE_FILES += sorted(path for name in SOURCE_PACKAGES for path in (PACKAGE / name).rglob("*.py"))


def _get_modification_time(path: Path) -> int | None:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return None


IMPORT_MODIFICATION_TIMES = {path: _get_modification_time(path) for path in SOURCE_FILES}


def check_package_unmodified() -> None:
    """Raise if a source file changed after import: memory may then hold either version."""
    for path, modification_time in IMPORT_MODIFICATION_TIMES.items():
        if _get_modification_time(path) != modification_time:
            raise ContentHashError(f"{path} changed after it was imported. Restart Python")


@functools.cache
def compute_package_hash() -> str:
    return compute_content_hash([path.read_bytes() for path in SOURCE_FILES])


def find_monkeypatches() -> dict[str, FunctionType]:
    """Return the user functions assigned to this package's modules and classes, by name."""
    patches = {}
    for module_name in sorted(name for name in list(sys.modules) if name.startswith(PATCHABLE)):
        module = sys.modules[module_name]
        classes = [
            member
            for member in vars(module).values()
            if isinstance(member, type) and member.__module__ == module_name
        ]
        owners: list[ModuleType | type] = [module, *classes]
        for owner in owners:
            for name, member in vars(owner).items():
                if type(member) is FunctionType and _is_user_function(member):
                    patches[f"{owner.__name__}.{name}"] = member
    return patches


def _is_user_function(function: FunctionType) -> bool:
    # The __new__ that `namedtuple` generates belongs to no module.
    return function.__name__ != "__new__" and is_user_namespace(function.__globals__)
