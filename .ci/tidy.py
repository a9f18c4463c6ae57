"""Runs clang-tidy on our sources, skipping those that it has already passed as they are.

It reads them as the compiler does, which for most means in the batches of cmake/merge.cmake.
"""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "host"
DATABASE = BUILD / "tidy"
PASSED = Path(os.environ["ORTOLAN_CACHE"]) / "clang-tidy"

# At up to a minute a batch, this many take about two minutes on two cores.
RECENT_UNITS = 6


@dataclass(frozen=True)
class Unit:
    """What the compiler is given, with the files of ours that it then reads."""

    path: Path
    files: frozenset[Path]


def output_of(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout


@cache
def resolved(name: str) -> Path:
    return (BUILD / name).resolve()


def is_ours(path: Path) -> bool:
    return path.is_relative_to(ROOT) and not path.is_relative_to(BUILD)


def write_database() -> None:
    """Copies the compile commands, without the scheduling flags that only GCC knows."""
    text = re.sub(r" -f(no-)?sched\S*", "", (BUILD / "compile_commands.json").read_text())
    DATABASE.mkdir(exist_ok=True)
    (DATABASE / "compile_commands.json").write_text(text)


def list_units() -> list[Unit]:
    """Takes the files of each unit from what Ninja recorded."""
    files: dict[Path, set[Path]] = {}
    for record in output_of("ninja", "-C", str(BUILD), "-t", "deps").split("\n\n"):
        read = [resolved(line.strip()) for line in record.splitlines()[1:]]
        if any(is_ours(path) and path.suffix in (".c", ".cc") for path in read):
            files.setdefault(read[0], set()).update(filter(is_ours, read))

    entries = json.loads((BUILD / "compile_commands.json").read_text())
    compiled = {resolved(entry["file"]) for entry in entries}
    for path in filter(is_ours, compiled):
        files.setdefault(path, {path})
    return [Unit(path, frozenset(files[path])) for path in sorted(compiled & files.keys())]


def most_recent(units: list[Unit]) -> list[Unit]:
    changes = output_of("git", "diff", "--name-only", "HEAD")
    changes += output_of("git", "log", "--name-only", "--format=", "-n", "200")
    sources = [ROOT / name for name in changes.splitlines() if name.endswith((".c", ".cc"))]
    in_order = dict.fromkeys(unit for path in sources for unit in units if path in unit.files)
    return list(in_order)[:RECENT_UNITS]


def check(unit: Unit) -> bool:
    digest = hashlib.sha256(str(unit.path.relative_to(ROOT)).encode())
    for file in [ROOT / ".clang-tidy", *sorted(unit.files)]:
        digest.update(file.read_bytes())
    mark = PASSED / digest.hexdigest()
    if mark.exists():
        return True

    command = ["clang-tidy-19", "--quiet", "-p", str(DATABASE), "--extra-arg=-w", str(unit.path)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    mark.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recent", action="store_true", help="only the files that changed last")
    recent = parser.parse_args().recent

    PASSED.mkdir(parents=True, exist_ok=True)
    write_database()
    units = most_recent(list_units()) if recent else list_units()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(check, units))

    print(f"clang-tidy: {results.count(True)} passed, {results.count(False)} failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
