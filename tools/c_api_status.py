"""Writes docs/reference/c-api-status.md from the lines in onnxruntime/capi that fill the slots.

With --check, fails instead if the page is out of date.
"""

import re
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
PAGE = CHECKOUT / "docs" / "reference" / "c-api-status.md"

INTRODUCTION = """\
# Status of each C API function

`python3 tools/c_api_status.py` writes this page from the source. Of the {total} functions in
`OrtApi`, {works} work, {inert} have no effect, and {refused} are refused.

| Status | Meaning |
|---|---|
| works | It has its effect. Configuration entries have one for [these keys](../c-api.md#options). |
| no effect | It succeeds, and no load or run changes. A getter gives the setting back. |
| refused | It returns `ORT_NOT_IMPLEMENTED` with the reason, or zero if it returns no status. |

| Slot | Function | Status |
|---:|---|---|
"""


def read_slots() -> list[str]:
    """Returns the names of the slots, in order."""
    header = (CHECKOUT / "include" / "ortolan" / "c_api" / "ort_api.h").read_text()
    return re.findall(r"^  \w[\w *]*\(\*(\w+)\)\(", header, re.MULTILINE)


def read_statuses() -> dict[str, str]:
    """Returns the status of every slot that the source fills, by name."""
    files = (CHECKOUT / "onnxruntime" / "capi").rglob("*.cc")
    source = "".join(file.read_text() for file in sorted(files))
    reasons = dict(re.findall(r'std::string_view (k\w+) =\s*"(.*)";', source))

    statuses = dict.fromkeys(re.findall(r"(?:ORTOLAN_SERVE\w*\(\s*|api\.)(\w+)", source), "works")
    inert = re.findall(r"ORTOLAN_(?:IGNORE|ACCEPT\w*)\(\s*(\w+)", source)
    statuses |= dict.fromkeys(inert, "no effect")
    for name, reason in re.findall(r"ORTOLAN_REFUSE\(\s*(\w+),\s*(\w+)", source):
        statuses[name] = f"refused: {reasons[reason]}"
    return statuses


def write_page() -> str:
    """Returns the text of the page."""
    statuses = read_statuses()
    rows = [(name, statuses[name]) for name in read_slots()]
    counts = {
        key: sum(status.startswith(word) for _, status in rows)
        for key, word in (("works", "works"), ("inert", "no effect"), ("refused", "refused"))
    }
    table = "".join(
        f"| {slot} | `{name}` | {status} |\n" for slot, (name, status) in enumerate(rows)
    )
    return INTRODUCTION.format(total=len(rows), **counts) + table


if __name__ == "__main__":
    if sys.argv[1:] != ["--check"]:
        PAGE.write_text(write_page())
    elif PAGE.read_text() != write_page():
        sys.exit(f"{PAGE} is out of date: run python3 tools/c_api_status.py")
