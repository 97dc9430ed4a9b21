"""python -m benchmarks [PART ...] prints each part's table as Markdown."""

import argparse
import importlib
import os
import platform

DEFAULT_PARTS = ["training", "images", "compiled", "cores", "throughput", "samplers", "browser"]
DEFAULT_PARTS += ["lessons"]
PARTS = [*DEFAULT_PARTS, "profiles", "explorers", "breadth", "scaling", "scores", "coverage", "gpu"]
PARTS += ["defaults", "presets", "marking", "checkpoints"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks")
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"of {PARTS}; by default {DEFAULT_PARTS}"
    )
    parts = parser.parse_args().parts or DEFAULT_PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)!r}; choose from {', '.join(PARTS)}")
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for part in parts:
        importlib.import_module(f"benchmarks.{part}").main()
