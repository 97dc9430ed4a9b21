"""Configuration shared by the tests and by nbval's runs of the lessons."""

import os
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest

HAS_ATARI = find_spec("ale_py") is not None


def pytest_configure(config):
    if os.environ.get("RLCOURSE_REQUIRE_ATARI") and not HAS_ATARI:
        raise pytest.UsageError("RLCOURSE_REQUIRE_ATARI is set, but ale-py is not installed")
    # An empty cache, so that nbval's kernels train instead of loading earlier results.
    cache = tempfile.TemporaryDirectory(prefix="rlcourse-cache-", ignore_cleanup_errors=True)
    os.environ["RLCOURSE_CACHE"] = cache.name
    os.environ["RLCOURSE_OUTPUT"] = str(Path(cache.name, "output"))  # not beside the notebooks
    os.environ["RLCOURSE_CORES"] = "1"  # the tests themselves run on every core
    config.add_cleanup(cache.cleanup)


def pytest_collection_modifyitems(items):
    for item in items:
        cell = getattr(item, "cell", None)
        if cell and "requires-atari" in cell.metadata.get("tags", []) and not HAS_ATARI:
            item.add_marker(pytest.mark.skip(reason="ale-py is not installed"))


@pytest.fixture(autouse=True)
def isolate_disk_cache(tmp_path_factory, monkeypatch, request):
    """Give the kernels of each slow test their own cache and output directories."""
    if request.node.get_closest_marker("slow"):
        monkeypatch.setenv("RLCOURSE_CACHE", str(tmp_path_factory.mktemp("cache")))
        monkeypatch.setenv("RLCOURSE_OUTPUT", str(tmp_path_factory.mktemp("output")))
