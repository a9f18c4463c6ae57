from pathlib import Path


def pytest_addoption(parser):
    parser.addoption("--seconds", type=int, default=20, help="how long each target is fuzzed")
    parser.addoption("--seed", type=int, default=1, help="libFuzzer's seed")
    parser.addoption("--corpus", type=Path, help="a folder that keeps the corpora between runs")
