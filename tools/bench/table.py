"""Results as a Markdown table, and that table's place in a page."""

import argparse
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from ..models import check
from .measure import Result, describe_machine


def _digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")


def _time(seconds: float) -> str:
    return f"{_digits(seconds * 1e6)} µs" if seconds < 1e-3 else f"{_digits(seconds * 1e3)} ms"


def _cold_ratio(result: Result) -> float:
    return result.official.cold_seconds / result.ours.cold_seconds


def _memory_ratio(result: Result) -> float:
    return result.official.peak_bytes / result.ours.peak_bytes


@dataclass(frozen=True)
class Column:
    """A cell shows what `text` and `ratio` give of a result. Rows of means have only the ratio."""

    heading: str
    text: Callable[[Result], str] = lambda _: ""
    ratio: Callable[[Result], float | None] = lambda _: None
    style: str = "{:.2f}"

    def cell(self, result: Result) -> str:
        ratio = self.ratio(result)
        return f"{self.text(result)} {self.style.format(ratio) if ratio else ''}".strip()

    def mean(self, results: list[Result]) -> str:
        ratios = [ratio for ratio in map(self.ratio, results) if ratio]
        return self.style.format(geometric_mean(ratios)) if ratios else ""


def _columns(results: list[Result]) -> list[Column]:
    """Leaves out those that would be empty."""
    has_openvino = any(result.openvino.ratio for result in results)
    columns = [
        Column("Ortolan", lambda r: _time(r.ours.seconds)),
        Column(
            "ONNX Runtime",
            ratio=lambda r: r.ratio,
            style="{:.2f}" if has_openvino else "**{:.2f}**",
        ),
        Column("OpenVINO, float32", lambda r: r.openvino.note, lambda r: r.openvino.ratio),
        Column(
            "Better peer",
            ratio=lambda r: r.better_peer_ratio if has_openvino else None,
            style="**{:.2f}**",
        ),
        Column("OpenVINO, default", ratio=lambda r: r.openvino.default_ratio),
        Column("With XNNPACK", ratio=lambda r: r.xnnpack_ratio),
        Column("Cold start", lambda r: _time(r.ours.cold_seconds), _cold_ratio, "({:.1f})"),
        Column(
            "Peak memory",
            lambda r: f"{_digits(r.ours.peak_bytes / 1e6)} MB",
            _memory_ratio,
            "({:.1f})",
        ),
    ]
    return [column for column in columns if any(map(column.cell, results))]


def _group(name: str, results: list[Result], columns: list[Column]) -> list[list[str]]:
    rows = [[result.title, *(column.cell(result) for column in columns)] for result in results]
    if len(results) > 1:
        title = f"**{len(results)} {name}**, geometric mean"
        rows.append([title, *(column.mean(results) for column in columns)])
    return rows


def markdown(results: list[Result]) -> str:
    """Models whose outputs differ get no figures, and count in no mean."""
    matching = [result for result in results if not result.problem]
    columns = _columns(matching)
    rows = [
        ["Model", *(column.heading for column in columns)],
        ["---", *["---:"] * len(columns)],
        *_group("networks", [each for each in matching if each.is_network], columns),
        *_group(
            "trees and tiny models", [each for each in matching if not each.is_network], columns
        ),
        *([result.title, "outputs differ"] for result in results if result.problem),
    ]
    return join_rows(rows)


def join_rows(rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def replace_section(page: Path, name: str, text: str) -> None:
    """Puts `text` between the page's two comments for `name`, adding them if they are missing."""
    begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
    section = f"{begin}\n{text}\n{end}"
    old = page.read_text() if page.exists() else "# Performance\n"

    pattern = re.compile(f"{re.escape(begin)}.*?{re.escape(end)}", re.DOTALL)
    new, count = pattern.subn(lambda _: section, old)
    page.write_text(new if count else f"{old}\n{section}\n")


def add_options(parser: argparse.ArgumentParser, section: str) -> None:
    """Those that every benchmark with a table takes."""
    add = parser.add_argument
    add("--cli", type=Path, default=check.default_cli(), help="the ortolan tool")
    add("--page", type=Path, help="also put the table in this page")
    add("--section", default=section, help=f"the part of the page to replace ({section})")


def publish(arguments: argparse.Namespace, rows: list[list[str]], remarks: str) -> None:
    """For figures from one thread."""
    text = f"{join_rows(rows)}\n\n{describe_machine(arguments.cli)}; 1 thread.\n{remarks}"
    print(text)
    if arguments.page:
        replace_section(arguments.page, arguments.section, text)
