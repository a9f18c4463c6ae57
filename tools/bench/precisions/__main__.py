"""Prints the speed and the error of each precision, as a Markdown table."""

import argparse
import sys
from pathlib import Path
from statistics import geometric_mean

from ...models import cache, catalog, check
from .. import measure, openvino_race, table
from . import engines
from .engines import OFFICIAL, OPENVINO, PRECISIONS

COLUMNS = (*PRECISIONS, OPENVINO)
HEADINGS = [*(f"`{precision}`" for precision in PRECISIONS), "OpenVINO, default"]

# A peer that is further off than this does not compute the model.
PLAINLY_WRONG = 0.9


def tasks_table(library: Path) -> list[list[str]]:
    from . import tasks  # It imports PyTorch, which takes seconds.

    rows = [["Model", "Measure", *HEADINGS], ["---", "---", *["---:"] * len(COLUMNS)]]
    for task in tasks.all_tasks():
        (model,) = catalog.select([task.model])
        loaded = engines.load_all(library, model, task.inputs[0])
        speeds = engines.race(loaded)
        outputs = {
            name: [engine.run(feeds)[0] for feeds in task.inputs] for name, engine in loaded.items()
        }
        expected = outputs[OFFICIAL]
        errors = {name: engines.error_of(found, expected) for name, found in outputs.items()}
        shown = [name if errors.get(name, 1) < PLAINLY_WRONG else None for name in COLUMNS]

        title = model.title.split(",")[0]
        rows.append(
            [title, "speed", *(f"**{speeds[n]:.2f}**" if n else "wrong outputs" for n in shown)]
        )
        rows.append(["", "error", *(f"{errors[n]:.1e}" if n else "" for n in shown)])
        rows.append(
            ["", task.measure, *(task.judge(outputs[n], expected) if n else "" for n in shown)]
        )
    return rows


def models_table(library: Path, names: list[str]) -> list[list[str]]:
    """Each cell has the speed, and in brackets the error. A detector's are of matched boxes."""
    rows = [["Model", "Weights", *HEADINGS, "`fast` over OpenVINO"]]
    rows.append(["---", "---", *["---:"] * (len(COLUMNS) + 1)])
    columns: list[list[float]] = [[] for _ in range(len(COLUMNS) + 1)]
    for model in filter(lambda model: model.is_network, catalog.select(names)):
        data_set = cache.data_sets(cache.fetch(model))[0]
        feeds = cache.read_tensors(data_set, "input")
        expected = list(cache.read_tensors(data_set, "output").values())
        loaded = engines.load_all(library, model, feeds)
        speeds = engines.race(loaded)

        cells = []
        for name, column in zip(COLUMNS, columns, strict=False):
            found = loaded[name].run(feeds) if name in loaded else None
            error = None if found is None else _error(model, found, expected)
            if found is None or (name == OPENVINO and not (error or 0) < PLAINLY_WRONG):
                speeds.pop(name, None)
                cells.append("does not run" if found is None else "wrong outputs")
                continue
            column.append(speeds[name])
            cells.append(
                f"{speeds[name]:.2f} ({'other boxes' if error is None else f'{error:.1e}'})"
            )

        if OPENVINO in speeds:
            columns[-1].append(speeds["fast"] / speeds[OPENVINO])
        lead = f"{columns[-1][-1]:.2f}" if OPENVINO in speeds else ""
        rows.append([model.title, model.weights.value, *cells, lead])
        print(*rows[-1], file=sys.stderr)

    means = [f"**{geometric_mean(column):.2f}**" if column else "" for column in columns]
    return [*rows, [f"**{len(rows) - 2} networks**, geometric mean", "", *means]]


def _error(
    model: catalog.Model, found: list[cache.Array], expected: list[cache.Array]
) -> float | None:
    if model.is_detector:
        return check.compare_detections(found, expected, 1).error
    return engines.error_of(found, expected)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.bench.precisions", description=__doc__)
    parser.add_argument(
        "names", nargs="*", help="models and groups; without any, tasks with their own measures"
    )
    table.add_options(parser, "precisions")
    arguments = parser.parse_args()

    library = measure.own_library(arguments.cli)
    rows = models_table(library, arguments.names) if arguments.names else tasks_table(library)
    table.publish(
        arguments,
        rows,
        f"OpenVINO's default here is {openvino_race.default_precision()}. "
        "Speed is ONNX Runtime's time over the engine's.\n"
        "The error is the largest relative L2 distance from one of ONNX Runtime's outputs.",
    )


if __name__ == "__main__":
    main()
