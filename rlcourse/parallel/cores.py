"""The number of cores that a call may use."""

import multiprocessing

import loky

from rlcourse.settings import Count, read_integer_variable, validate_value


def get_core_limit() -> int:
    """Return the number of usable cores, or RLCOURSE_CORES if that is lower."""
    usable_count = loky.cpu_count()
    return min(read_integer_variable("RLCOURSE_CORES", Count) or usable_count, usable_count)


def get_core_count(cores: int | None = None) -> int:
    """Return `cores`, up to the limit. The default is the limit, or 1 in a child process."""
    if cores is not None:
        return min(validate_value("cores", cores, Count), get_core_limit())
    return get_core_limit() if multiprocessing.current_process().name == "MainProcess" else 1
