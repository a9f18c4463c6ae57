"""The README's commands and its C++ snippet work as they are written."""

import re
import subprocess

from cli_support import BUILD, ROOT

README = (ROOT / "README.md").read_text()


def test_the_commands_succeed():
    commands = re.findall(r"^\$ (.+)$", README, re.MULTILINE)
    assert commands

    for command in commands:
        subprocess.run(command.replace("build/host", str(BUILD)), shell=True, cwd=ROOT, check=True)


def test_the_snippet_gives_probabilities(tmp_path):
    (snippet,) = re.findall(r"```cpp\n(.*?)```", README, re.DOTALL)
    (tmp_path / "main.cc").write_text(
        "#include <cstdio>\n#include <numeric>\n#include <ortolan/ortolan.hpp>\n"
        f'int main() {{ {snippet} printf("%.3f", std::accumulate(scores, scores + 10, 0.0)); }}'
    )
    library = BUILD / "lib"
    flags = [f"-I{ROOT}/include", f"-L{library}", f"-Wl,-rpath,{library}", "-lonnxruntime"]
    subprocess.run(["c++", "-std=c++17", "main.cc", *flags, "-o", "main"], check=True)

    assert subprocess.check_output([tmp_path / "main"], cwd=ROOT) == b"1.000"


def test_every_link_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]:
        prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
        for target in re.findall(r"\]\(([^)#:]+)[)#]", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
