"""The programs in the pages on the C API and on Python."""

import re
import sys

import pytest
from support import CHECKOUT, run


def snippet(page, language):
    text = (CHECKOUT / "docs" / page).read_text()
    (code,) = re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
    return code


@pytest.mark.parametrize(
    ("language", "compiler"), [("c", ["cc", "-std=c99"]), ("cpp", ["c++", "-std=c++17"])]
)
def test_the_first_program(library, language, compiler, tmp_path):
    source, program = tmp_path / f"first.{language}", tmp_path / "first"
    source.write_text(snippet("c-api.md", language))
    run(*compiler, "-Wall", "-Werror", "-I", CHECKOUT / "include", source, library, "-o", program)
    assert run(program, cwd=CHECKOUT, env={"LD_LIBRARY_PATH": library.parent}) == "10 scores\n"


def test_the_python_program(python_package):
    command = [sys.executable, "-c", snippet("python.md", "python")]
    assert run(*command, cwd=CHECKOUT, env={"PYTHONPATH": python_package}) == "10 scores\n"
