"""Times models beside the official ONNX Runtime and OpenVINO, and prints a Markdown table."""

import argparse
import sys
import tempfile
from pathlib import Path

from ..models import catalog
from . import chart, measure, openvino_race, table, workload
from .measure import Result
from .workload import Conditions


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tools.bench", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", default=["headline"], help="see python -m tools.models list")
    add("--threads", type=int, default=1, help="threads of each engine (1)")
    add("--batch", type=int, default=1, help="leaves out models with a fixed batch size (1)")
    add("--changing-length", action="store_true", help="give each call another sequence length")
    add("--seconds", type=float, default=1.0, help="timing of each engine on each model (1)")
    add("--no-openvino", action="store_true", help="compare with ONNX Runtime only")
    add("--xnnpack", action="store_true", help="also time the XNNPACK provider, on one thread")
    table.add_options(parser, "headline")
    add("--chart", action="store_true", help="also draw <page>-<section>.svg, and show it there")

    arguments = parser.parse_args()
    if arguments.chart and not arguments.page:
        parser.error("--chart needs --page")
    if arguments.xnnpack and arguments.threads != 1:
        parser.error("--xnnpack is for one thread")
    if not arguments.cli.exists():
        parser.error(f"{arguments.cli} does not exist: run ./build.sh, or pass --cli")
    return arguments


def measure_all(arguments: argparse.Namespace, conditions: Conditions) -> tuple[list[Result], bool]:
    """Returns the results, and whether every model ran and matched."""
    results = []
    all_well = True
    for model in catalog.select(arguments.names):
        with tempfile.TemporaryDirectory() as scratch:
            work = workload.prepare(model, conditions, Path(scratch))
            if work is None:
                print(f"{model.name}: left out, since its shape is fixed", file=sys.stderr)
                continue
            try:
                openvino = not arguments.no_openvino
                results.append(
                    measure.measure(
                        arguments.cli,
                        work,
                        conditions,
                        openvino=openvino,
                        xnnpack=arguments.xnnpack,
                    )
                )
                problem = results[-1].problem
            except RuntimeError as error:
                problem = str(error)

        all_well = all_well and not problem
        print(f"{model.name}: {problem or format(results[-1].ratio, '.2f')}", file=sys.stderr)
    return results, all_well


def caption(cli: Path, results: list[Result], conditions: Conditions) -> str:
    engines = [results[0].ours.name, results[0].official.name]
    if any(result.openvino.ratio for result in results):
        version = openvino_race.import_openvino().__version__.split("-")[0]
        engines.append(
            f"OpenVINO {version}, whose default here is {openvino_race.default_precision()}"
        )

    own = [result.own_ratio for result in results]
    return (
        f"{measure.describe_machine(cli)}; {conditions.describe()}.\n"
        f"{', '.join(engines)}.\n"
        "A ratio is the peer's figure over Ortolan's; those in brackets are ONNX Runtime's.\n"
        f"Timed against a copy of itself, Ortolan gives {min(own):.2f} to {max(own):.2f}."
    )


def main() -> int:
    arguments = parse_arguments()
    conditions = Conditions(
        arguments.threads, arguments.batch, arguments.changing_length, arguments.seconds
    )
    results, all_well = measure_all(arguments, conditions)
    if not results:
        return 1

    text = f"{table.markdown(results)}\n\n{caption(arguments.cli, results, conditions)}"
    print(text)
    if arguments.chart:
        picture = arguments.page.with_name(f"{arguments.page.stem}-{arguments.section}.svg")
        picture.write_text(chart.svg(results, conditions.describe()))
        text = f"![Each peer's time over Ortolan's]({picture.name})\n\n{text}"
    if arguments.page:
        table.replace_section(arguments.page, arguments.section, text)
    return 0 if all_well else 1


if __name__ == "__main__":
    sys.exit(main())
