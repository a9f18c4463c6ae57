"""Runs the commands and snippets of the docs that no other test runs.

Those of the README and docs/cli.md are in tests/cli, those of the C API and Python in
tests/clients, and those of JavaScript and C# in each binding's check.sh.
"""

import json
import os
import re
import shlex
import sys
from pathlib import Path

import pytest
from support import CHECKOUT, run

PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/**/*.md")])
PROGRAMS = (
    r"(?:python3? (?:-m )?tools|pytest |ninja |build/host/bin/\w+ |cmake --install|pip install)"
)


def on_one_model(match: re.Match) -> str:
    """Fetching the models that a command names shows that they exist."""
    program, words = match[1], match[2].split()
    names = [word for word in words if word[0].isalpha()]
    options = [word for word in words if word not in names]
    return f"python -m tools.models fetch {' '.join(names)} && {program} lstm {' '.join(options)}"


# Fills in placeholders, and shortens long commands in ways that keep each of their options.
EDITS = [
    (r"--(graphs|misses) \d+", r"--\1 40"),
    (r"\[NAME\.\.\.\]", "mlp"),
    (r"(python -m tools\.(?:bench|models check))(?= |$)(.*)", on_one_model),
    (r"tools\.bench\.scaling", r"\g<0> --form weights"),
    (r"tools\.bench\.cliffs.*", "tools.bench.cliffs ^Det"),
    (r"\bmodel(_fp16)?\.onnx", "demo/digits.onnx"),
    (r"/path/to/\S+", "build/host/lib/libonnxruntime.so"),
    (r"\bFOLDER\b", '"$(python -m tools.models fetch smollm2-int4)"'),
    (r"\bPREFIX\b", '"$SCRATCH"'),
    (r"pip install", 'pip install --no-deps --target "$SCRATCH"'),
    (r"--benchmark_filter=\S+", r"\g<0> --benchmark_min_time=1x"),
]


def commands_of(page: Path) -> list[str]:
    text = page.read_text()
    lines = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines()
    inline = re.findall(rf"`((?:\w+=\S+ )?{PROGRAMS}[^`]*)`", text)
    return [line.split("#")[0].strip() for line in lines + inline]


COMMANDS = list(dict.fromkeys(command for page in PAGES for command in commands_of(page)))
BUILDS = [command for command in COMMANDS if command.startswith("./build.sh")]


@pytest.fixture(scope="module")
def path() -> str:
    """`python` is the one with the tools' packages, and `pytest` the one that is running."""
    python = run("bash", "-c", "source tools/setup.sh && python_with_pytorch", cwd=CHECKOUT)
    pytests = f'pytest() {{ {shlex.quote(sys.executable)} -m pytest "$@"; }}'
    return f"PATH={Path(python.strip()).parent}:{CHECKOUT}/build/host/bin:$PATH; {pytests}"


@pytest.mark.parametrize("command", [command for command in COMMANDS if command not in BUILDS])
def test_a_command_succeeds(command, path, tmp_path):
    for pattern, replacement in EDITS:
        command = re.sub(pattern, replacement, command)

    changes = run("git", "diff", cwd=CHECKOUT)
    run("bash", "-c", f"{path}; {command}", cwd=CHECKOUT, env={"SCRATCH": tmp_path})
    assert run("git", "diff", cwd=CHECKOUT) == changes, "a generated page was out of date"


def test_the_checks_run_build_sh_with_every_documented_option():
    checks = (CHECKOUT / ".ci" / "full").read_text()
    used = set(" ".join(re.findall(r"\./build\.sh (.*)", checks)).split())
    for page in PAGES:
        for options in re.findall(r"\./build\.sh ((?:--[a-z-]+(?: \w+)? ?)+)", page.read_text()):
            assert set(re.findall(r"--\S+", options)) <= used, f"{page.name}: {options}"


def test_the_example_operator_and_its_test_compile(tmp_path):
    operator, test = re.findall(
        r"```cpp\n(.*?)```", (CHECKOUT / "docs/adding-an-operator.md").read_text(), re.DOTALL
    )
    (tmp_path / "example.cc").write_text(f"""
        #include "base/threads/parallel.h"
        #include "execute/operator.h"
        #include "support/harness.h"
        namespace ortolan::cpu {{
        template <typename T> void Scale(const T*, T*, int64_t, int64_t, int64_t, float);
        {operator}
        }}
        namespace ortolan::test {{ TEST(Example, Passes) {{ {test} }} }}""")

    build = CHECKOUT / os.environ.get("ORTOLAN_BUILD", "build/host")
    entries = json.loads((build / "compile_commands.json").read_text())
    command = next(entry["command"] for entry in entries if "cpu_test" in entry["file"])
    flags = re.findall(r"-I\S+|-isystem \S+|-std=\S+", command)
    run("c++", "-fsyntax-only", *" ".join(flags).split(), tmp_path / "example.cc")
