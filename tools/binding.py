"""Gives the tests and the tools the checkout's Python package, whose extension must be compiled."""

import hashlib
import importlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).resolve().parents[1]
CACHE = Path(
    os.environ.get("ORTOLAN_CACHE")
    or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ortolan"
)


def installed_package(library: Path) -> Path:
    """Returns a folder in the cache, into which this version of the package has been installed."""
    digest = hashlib.sha256(str(sys.implementation.cache_tag).encode())
    for folder in ("python", "include"):
        for file in sorted((CHECKOUT / folder).rglob("*")):
            if file.is_file() and "__pycache__" not in file.parts:
                digest.update(file.read_bytes())

    site = CACHE / "binding" / digest.hexdigest()[:16]
    if not site.exists():
        site.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=site.parent) as draft:
            command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
            command += ["--config-settings", "cmake.define.CMAKE_COMPILE_WARNING_AS_ERROR=ON"]
            command += ["--target", f"{draft}/site", str(CHECKOUT / "python")]
            subprocess.run(command, check=True, env=os.environ | {"ORTOLAN_LIBRARY": str(library)})
            Path(draft, "site").rename(site)
    return site


def import_ortolan(library: Path) -> Any:
    """The package runs on `library`, unless this process has imported it before."""
    if "ortolan" not in sys.modules:
        os.environ["ORTOLAN_LIBRARY"] = str(library.absolute())
        sys.path.insert(0, str(installed_package(library.absolute())))
    return importlib.import_module("ortolan")
