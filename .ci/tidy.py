"""Runs clang-tidy on our sources, skipping those that it has already passed as they are."""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "host"
DATABASE = BUILD / "tidy"
PASSED = Path(os.environ["ORTOLAN_CACHE"]) / "clang-tidy"

# At several seconds a file, this many take about two minutes on two cores.
RECENT_FILES = 30


def output_of(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout


@cache
def own_file(name: str) -> Path | None:
    """The file of ours that a path from the build leads to, if any."""
    path = (BUILD / name).resolve()
    return path if path.is_relative_to(ROOT) and not path.is_relative_to(BUILD) else None


def write_database() -> None:
    """Copies the compile commands, without the scheduling flags that only GCC knows."""
    commands = (BUILD / "compile_commands.json").read_text()
    DATABASE.mkdir(exist_ok=True)
    (DATABASE / "compile_commands.json").write_text(re.sub(r" -f(no-)?sched\S*", "", commands))


def files_read_by_source() -> dict[Path, set[Path]]:
    """Each compiled source with the headers of ours that it includes, as Ninja recorded them."""
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    sources: dict[Path, set[Path]] = {
        path: {path} for entry in entries if (path := own_file(entry["file"]))
    }
    for record in output_of("ninja", "-C", str(BUILD), "-t", "deps").split("\n\n"):
        files = [own_file(line.strip()) for line in record.splitlines()[1:]]
        if files and files[0] in sources:
            sources[files[0]].update(file for file in files if file)
    return sources


def most_recent(sources: dict[Path, set[Path]]) -> list[Path]:
    changes = output_of("git", "diff", "--name-only", "HEAD")
    changes += output_of("git", "log", "--name-only", "--format=", "-n", "200")
    in_order = dict.fromkeys(ROOT / name for name in changes.splitlines())
    return [path for path in in_order if path in sources][:RECENT_FILES]


def check(source: Path, files_read: set[Path]) -> bool:
    digest = hashlib.sha256(str(source.relative_to(ROOT)).encode())
    for file in [ROOT / ".clang-tidy", *sorted(files_read)]:
        digest.update(file.read_bytes())
    mark = PASSED / digest.hexdigest()
    if mark.exists():
        return True

    command = ["clang-tidy-19", "--quiet", "-p", str(DATABASE), "--extra-arg=-w", str(source)]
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
    sources = files_read_by_source()
    chosen = most_recent(sources) if recent else sorted(sources)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda source: check(source, sources[source]), chosen))

    print(f"clang-tidy: {results.count(True)} passed, {results.count(False)} failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
