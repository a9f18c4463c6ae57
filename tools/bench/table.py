"""Results as a Markdown table, and that table's place in a page."""

import re
from pathlib import Path
from statistics import geometric_mean

from .measure import Result


def _digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")


def _time(seconds: float) -> str:
    return f"{_digits(seconds * 1e6)} µs" if seconds < 1e-3 else f"{_digits(seconds * 1e3)} ms"


def _cold_ratio(result: Result) -> float:
    return result.official.cold_seconds / result.ours.cold_seconds


def _memory_ratio(result: Result) -> float:
    return result.official.peak_bytes / result.ours.peak_bytes


def _row(result: Result) -> list[str]:
    ours = result.ours
    if result.problem:
        return [result.title, "outputs differ", "", "", "", "", ""]

    openvino = result.openvino_ratio
    return [
        result.title,
        _time(ours.seconds),
        _time(result.official.seconds),
        f"**{result.ratio:.2f}**",
        result.openvino_note if openvino is None else f"{openvino:.2f}",
        f"{_time(ours.cold_seconds)} ({_cold_ratio(result):.1f})",
        f"{_digits(ours.peak_bytes / 1e6)} MB ({_memory_ratio(result):.1f})",
    ]


def _means(results: list[Result]) -> list[str]:
    openvino = [result.openvino_ratio for result in results if result.openvino_ratio]
    return [
        f"Geometric mean of {len(results)}",
        "",
        "",
        f"**{geometric_mean(result.ratio for result in results):.2f}**",
        f"{geometric_mean(openvino):.2f}" if openvino else "",
        f"({geometric_mean(map(_cold_ratio, results)):.1f})",
        f"({geometric_mean(map(_memory_ratio, results)):.1f})",
    ]


def markdown(results: list[Result]) -> str:
    """Models whose outputs differ get no figures, and count in no mean."""
    heading = ["Model", "Ortolan", "ONNX Runtime", "Ratio", "OpenVINO ratio"]
    heading += ["Cold start (ratio)", "Peak memory (ratio)"]
    rows = [heading, ["---"] + ["---:"] * (len(heading) - 1), *map(_row, results)]

    matching = [result for result in results if not result.problem]
    if len(matching) > 1:
        rows.append(_means(matching))
    if any(result.xnnpack_ratio for result in results):
        ratios = [f"{each.xnnpack_ratio:.2f}" if each.xnnpack_ratio else "" for each in results]
        for row, cell in zip(rows, ["XNNPACK ratio", "---:", *ratios, ""], strict=False):
            row.append(cell)
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def replace_section(page: Path, name: str, text: str) -> None:
    """Puts `text` between the page's two comments for `name`, adding them if they are missing."""
    begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
    section = f"{begin}\n{text}\n{end}"
    old = page.read_text() if page.exists() else "# Performance\n"

    pattern = re.compile(f"{re.escape(begin)}.*?{re.escape(end)}", re.DOTALL)
    new, count = pattern.subn(lambda _: section, old)
    page.write_text(new if count else f"{old}\n{section}\n")
