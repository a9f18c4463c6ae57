"""Every command that docs/cli.md shows works as it is written."""

import os
import re
import subprocess
from pathlib import Path

from cli_support import LIBRARY, ROOT, TOOL


def test_the_manuals_commands_succeed_in_order():
    Path("demo").symlink_to(ROOT / "demo")
    environment = os.environ | {
        "PATH": f"{TOOL.parent}:{os.environ['PATH']}",
        "OTHER": str(LIBRARY),
    }
    commands = re.findall(r"^\$ (.+)$", (ROOT / "docs" / "cli.md").read_text(), re.MULTILINE)
    assert len(commands) > 10

    for command in commands:
        done = subprocess.run(
            ["bash", "-c", command], env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{command}\n{done.stderr}"
