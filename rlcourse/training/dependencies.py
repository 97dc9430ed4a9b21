"""Record the files and environment variables that a training reads, as a build system does."""

import functools
import hashlib
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from rlcourse.parallel.user_code import is_library_file, is_user_namespace

FILE, VARIABLE = "file ", "environment variable "  # prefixes of the keys of `inputs`
FILENAME_PATTERN = re.compile(r"[^\0\n]{0,1000}\w\.[A-Za-z]\w{0,7}")
MEMOIZED_FILE_BYTES = 1_000_000  # a larger file is hashed again only if its metadata changes
READ_EVENTS = {"open", "os.listdir", "os.scandir", "sqlite3.connect"}
EXTERNAL_EVENTS = {"subprocess.Popen", "os.system", "socket.connect"}
MUTATION_EVENTS = {"os.mkdir", "os.remove", "os.rename", "os.rmdir", "sqlite3.connect"}
AUDITED_EVENTS = READ_EVENTS | EXTERNAL_EVENTS | MUTATION_EVENTS
# These load or compile code, or start this package's worker processes.
IGNORED_PACKAGES = {"importlib", "linecache", "multiprocessing", "numba", "platform", "psutil"}

_recording: ContextVar[Dependencies | None] = ContextVar("recording", default=None)
_forbids_side_effects = ContextVar("forbids_side_effects", default=False)
# A memoized function reads its inputs on the first call only, and every later caller needs them.
_inputs_by_code: dict[CodeType, dict[str, str | None]] = {}


class SideEffectError(BaseException):
    """Raised by `forbid_side_effects`. A user's `except Exception` must not catch it."""


@dataclass
class Dependencies:
    """What a result depends on besides the code and values in its key."""

    inputs: dict[str, str | None] = field(default_factory=dict)  # digests; None if absent
    # Inputs whose read may be unobservable: those of memoized functions, and paths that occur as
    # strings in the code, because C extensions open files without an audit event.
    inferred_inputs: dict[str, str | None] = field(default_factory=dict)
    has_side_effects: bool = False  # it wrote a file, or changed state that its caller can see
    has_unknown_inputs: bool = False  # it used a subprocess, a socket, or an input that changed

    def add_input(self, name: str, digest: str | None) -> None:
        self.has_unknown_inputs |= self.inputs.get(name, digest) != digest
        self.inputs[name] = digest

    def merge(self, other: Dependencies) -> None:
        """Add the inputs of another part of the same training."""
        for name, digest in other.inputs.items():
            self.add_input(name, digest)
        self.has_unknown_inputs |= other.has_unknown_inputs

    def add_referenced_paths(self, strings: Iterable[str]) -> None:
        for string in filter(FILENAME_PATTERN.fullmatch, strings):
            name = FILE + os.path.normpath(string)
            self.inferred_inputs[name] = compute_input_digest(name)

    def add_memoized_inputs(self, code: CodeType) -> None:
        self.inferred_inputs |= _inputs_by_code.get(code, {})

    def is_current(self) -> bool:
        """Return whether every input is known to have the content that was recorded."""
        digests = self.inferred_inputs | self.inputs
        return not self.has_unknown_inputs and all(
            compute_input_digest(name) == digest for name, digest in digests.items()
        )


@contextmanager
def record_dependencies(dependencies: Dependencies | None) -> Iterator[None]:
    """Add what this thread reads and writes to `dependencies`. None suspends recording."""
    if dependencies is not None:
        _install_hooks()
    with _recording.set(dependencies):
        yield


@contextmanager
def forbid_side_effects() -> Iterator[None]:
    """Raise SideEffectError before this thread changes a file, starts a program or connects."""
    _install_hooks()
    with _forbids_side_effects.set(True):
        yield


def compute_input_digest(name: str) -> str | None:
    """Hash the input `name`: a file's content, a directory's listing or a variable's value."""
    with record_dependencies(None):
        if name.startswith(VARIABLE):
            value = os.environ.get(name.removeprefix(VARIABLE))
            return None if value is None else hashlib.sha256(os.fsencode(value)).hexdigest()
        path = Path(name.removeprefix(FILE))
        try:
            if path.is_dir():
                names = sorted(child.name for child in path.iterdir())
                return hashlib.sha256(ascii(names).encode()).hexdigest()
            if not path.is_file():
                return None
            stat = path.stat()
            if stat.st_size < MEMOIZED_FILE_BYTES:
                return _hash_file(path)
            return _hash_large_file(path, (stat.st_ino, stat.st_ctime_ns, stat.st_mtime_ns))
        except OSError:
            return None


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@functools.lru_cache(maxsize=1024)
def _hash_large_file(path: Path, metadata: tuple[int, ...]) -> str:
    return _hash_file(path)


class _RecordedEnviron(os._Environ[str]):
    """Reading a variable raises no audit event, but every read goes through __getitem__."""

    def __getitem__(self, name: str) -> str:
        if (dependencies := _recording.get()) and _is_called_by_user_code():
            _record_input(dependencies, VARIABLE + name)
        return super().__getitem__(name)


@functools.cache
def _install_hooks() -> None:
    sys.addaudithook(_handle_audit_event)
    os.environ.__class__ = _RecordedEnviron


def _handle_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in AUDITED_EVENTS:
        return
    is_forbidden = _forbids_side_effects.get() and _is_side_effect(event, arguments)
    if is_forbidden and not _is_called_by_ignored_package():
        raise SideEffectError(event)
    if event not in READ_EVENTS and event not in EXTERNAL_EVENTS:
        return
    dependencies = _recording.get()
    if not dependencies or _is_called_by_ignored_package():
        return
    if event in EXTERNAL_EVENTS:
        dependencies.has_unknown_inputs = True
    elif not isinstance(arguments[0], int):  # not a file descriptor
        path = os.path.normpath(os.fsdecode(arguments[0] or "."))
        if is_library_file(str(Path(path).absolute())) or path.startswith(
            ("/dev/", "/proc/", "/sys/")
        ):
            return
        flags = arguments[2] if event == "open" else os.O_RDONLY
        if flags & (os.O_WRONLY | os.O_RDWR):
            dependencies.has_side_effects = True
            dependencies.inferred_inputs.pop(FILE + path, None)
        if not flags & (os.O_WRONLY | os.O_TRUNC):
            _record_input(dependencies, FILE + path)


def _is_side_effect(event: str, arguments: tuple[Any, ...]) -> bool:
    if event == "open":
        return bool(arguments[2] & (os.O_WRONLY | os.O_RDWR)) and arguments[0] != os.devnull
    return event in EXTERNAL_EVENTS or event in MUTATION_EVENTS


def _record_input(dependencies: Dependencies, name: str) -> None:
    dependencies.add_input(name, digest := compute_input_digest(name))
    for frame in _iterate_frames():
        if is_user_namespace(frame.f_globals):
            _inputs_by_code.setdefault(frame.f_code, {})[name] = digest


def _iterate_frames() -> Iterator[FrameType]:
    """Yield the frames of the calling thread outside this module, innermost first."""
    frame: FrameType | None = sys._getframe()
    while frame:
        if frame.f_globals is not globals():
            yield frame
        frame = frame.f_back


def _get_package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _is_called_by_user_code() -> bool:
    """Return whether the innermost frame outside the standard library is user code."""
    for frame in _iterate_frames():
        if _get_package(frame) not in sys.stdlib_module_names:
            return is_user_namespace(frame.f_globals)
    return False


def _is_called_by_ignored_package() -> bool:
    """Return whether one of IGNORED_PACKAGES was called since the innermost user frame."""
    for frame in _iterate_frames():
        if _get_package(frame) in IGNORED_PACKAGES:
            return True
        # A worker's outer frames belong to multiprocessing, so stop at the training loop too.
        if is_user_namespace(frame.f_globals) or frame.f_globals.get("__package__") == __package__:
            break
    return False
