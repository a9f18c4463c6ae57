"""Installs conda-forge packages into a folder, on a machine that has no micromamba."""

import argparse
import asyncio

from rattler import VirtualPackage, install, solve


async def create(folder: str, specifications: list[str]) -> None:
    packages = await solve(
        ["conda-forge"], specifications, virtual_packages=VirtualPackage.detect()
    )
    await install(packages, target_prefix=folder, show_progress=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("specifications", nargs="+")
    arguments = parser.parse_args()
    asyncio.run(create(arguments.folder, arguments.specifications))
