import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--graphs", type=int, default=300, help="how many random graphs to run")
    parser.addoption("--misses", type=int, default=40, help="how many near misses of each rewrite")
    parser.addoption("--first-seed", type=int, default=0, help="the seed of the first one")
    parser.addoption("--operators", default="", help="sweep only the schemas that match this regex")
