"""The command line: python -m tools.models {list,fetch,check} [NAME...]."""

import argparse
import sys
from pathlib import Path

from . import cache, catalog, check


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tools.models", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    listing = commands.add_parser("list", help="show the models, and which are cached")
    fetching = commands.add_parser("fetch", help="download or export models; print their folders")
    checking = commands.add_parser("check", help="compare Ortolan's outputs with ONNX Runtime's")

    names = f"models, or the groups {', '.join(catalog.GROUPS)}"
    for command, default in ((listing, "all"), (fetching, "headline"), (checking, "headline")):
        command.add_argument("names", nargs="*", default=[default], help=f"{names} ({default})")
    fetching.add_argument("--again", action="store_true", help="replace what is cached")
    checking.add_argument("--cli", type=Path, default=check.default_cli(), help="the ortolan tool")
    checking.add_argument("--library", type=Path, help="check this library, not the tool's own")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    models = catalog.select(arguments.names)
    if arguments.command == "check":
        return 0 if check.check_all(models, arguments.cli, arguments.library) else 1

    for model in models:
        if arguments.command == "fetch":
            print(cache.fetch(model, again=arguments.again))
        else:
            state = "cached" if cache.folder_of(model.name).exists() else ""
            print(f"{model.name:18}{model.title:34}{model.weights.value:12}{state}".rstrip())
    return 0


if __name__ == "__main__":
    sys.exit(main())
