"""Times about a thousand single operators beside ONNX Runtime, and lists those that are slower."""

import argparse
import re
import sys
import tempfile
from itertools import chain
from pathlib import Path
from statistics import geometric_mean

from ...models import check
from .. import measure
from . import arithmetic, layers, movement, tables
from .case import Case

SECONDS = 0.012

# A case that seems slow is timed again for this long, and that figure counts.
SECOND_LOOK_SECONDS = 0.06

# In times ONNX Runtime's time.
SLOW, CLIFF = 1.3, 2.5


def all_cases() -> list[Case]:
    return list(chain(arithmetic.cases(), movement.cases(), layers.cases(), tables.cases()))


def slowdown(cli: Path, case: Case) -> float:
    """Returns our time over ONNX Runtime's. Raises RuntimeError if either cannot run the case."""
    with tempfile.TemporaryDirectory() as scratch:
        case.write(Path(scratch))
        for seconds in (SECONDS, SECOND_LOOK_SECONDS):
            options = ["--vs", measure.official_library(), "--cold-starts", 0, "--seconds", seconds]
            ratio = 1 / float(measure.bench(cli, [scratch], 1, *options)["ratio"])
            if ratio <= SLOW:
                break
        return ratio


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.bench.cliffs", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for names")
    parser.add_argument("--all", action="store_true", help="list every case, slow or not")
    parser.add_argument("--cli", type=Path, default=check.default_cli(), help="the ortolan tool")
    arguments = parser.parse_args()

    ratios = []
    for case in (each for each in all_cases() if re.search(arguments.pattern, str(each))):
        try:
            ratios.append(slowdown(arguments.cli, case))
        except RuntimeError as error:
            print(f"{case} does not run: {error}", file=sys.stderr)
            continue
        if arguments.all or ratios[-1] > SLOW:
            print(f"{ratios[-1]:6.2f}  {case}", flush=True)
    if not ratios:
        parser.error("no case that runs has such a name")

    slow, cliffs = (sum(ratio > limit for ratio in ratios) for limit in (SLOW, CLIFF))
    print(
        f"Of {len(ratios)} cases, {slow} take more than {SLOW} times ONNX Runtime's time, and "
        f"{cliffs} more than {CLIFF} times. The geometric mean is {geometric_mean(ratios):.2f}."
    )


if __name__ == "__main__":
    main()
