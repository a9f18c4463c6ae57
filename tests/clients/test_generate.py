"""The example that generates text with SmolLM2-135M."""

import os
import subprocess

import pytest
from support import catalog_model, run

pytestmark = pytest.mark.slow

PROMPT = "The ortolan is"

# 30 layers, each with keys and values of 3 heads of 64 floats.
CACHE_BYTES_PER_TOKEN = 30 * 2 * 3 * 64 * 4


def test_64_greedy_tokens_equal_the_official_ones(build, official_library):
    command = [build / "bin" / "generate", catalog_model("smollm2"), PROMPT, 64, 1]
    ours = run(*command)
    assert len(ours.split()) > 30
    assert ours == run(*command, env={"LD_PRELOAD": official_library})


def test_memory_over_a_thousand_tokens_grows_only_by_the_cache(build):
    def peak_bytes(tokens):
        command = [build / "bin" / "generate", catalog_model("smollm2-int4"), PROMPT, str(tokens)]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        assert status == 0
        return usage.ru_maxrss * 1024

    assert peak_bytes(1100) - peak_bytes(100) <= 1.05 * 1000 * CACHE_BYTES_PER_TOKEN
