"""Runs each libFuzzer target of `./build.sh --sanitize address --test` from its seeds."""

import importlib
import os
import re
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / os.environ.get("ORTOLAN_BUILD", "build/address")
TARGETS = sorted(path.stem.removeprefix("seeds_") for path in HERE.glob("seeds_*.py"))


@pytest.mark.parametrize("target", TARGETS)
def test_fuzzing_finds_nothing(target, tmp_path, pytestconfig):
    corpus = (pytestconfig.getoption("--corpus") or tmp_path).resolve() / target
    corpus.mkdir(parents=True, exist_ok=True)
    importlib.import_module(f"seeds_{target}").write(corpus)

    # libFuzzer counts the time that the corpus takes to replay, so that is done apart and added.
    def fuzz(*flags):
        limits = ["-timeout=25", "-rss_limit_mb=4096", f"-artifact_prefix={BUILD}/{target}-"]
        command = [BUILD / "tests" / f"fuzz_{target}", corpus, *limits, *flags]
        done = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, errors="replace"
        )
        assert done.returncode == 0, done.stderr[-8000:]
        return map(int, re.search(r"Done (\d+) runs in (\d+) second", done.stderr).groups())

    replayed, replay_seconds = fuzz("-runs=0")
    seconds = replay_seconds + pytestconfig.getoption("--seconds")
    runs, _ = fuzz(f"-seed={pytestconfig.getoption('--seed')}", f"-max_total_time={seconds}")
    print(f"{target}: {runs - replayed} new inputs")
    assert runs > replayed
