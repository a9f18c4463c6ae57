"""Estimates the speed of the aarch64 kernels' inner loops on several cores, with llvm-mca.

It reads the objects of a finished build, so it judges what the compiler really emitted. It fails if
a loop touches the stack or misses its target. docs/arm.md explains the figures.
"""

import argparse
import functools
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

OBJDUMP = "llvm-objdump-19"
MCA = "llvm-mca-19"  # Earlier versions model the Neoverse N1 as an older core.
ITERATIONS = 100

A53, A55, A72, N1, N2 = "cortex-a53", "cortex-a55", "cortex-a72", "neoverse-n1", "neoverse-n2"

# How many 128-bit multiply-adds each core starts in a cycle. Of those that widen, all start one.
PEAKS = {A53: 1, A55: 1, A72: 1, N1: 2, N2: 2}
WIDENING = "sm(ull|lal)2?"

# No inner loop has more basic blocks than this.
MOST_BLOCKS = 14


@dataclass(frozen=True)
class Kernel:
    name: str
    objects: str  # The CMake target, less its prefix, and the source file.
    function: str  # Part of the demangled name.
    multiply: str  # A pattern for the instructions that do the work.
    targets: dict[str, float]  # The share of each core's peak that it must reach.
    mark: str = ""  # The instruction that its loop has most of, if `multiply` does not tell.

    # The compiler may copy a loop. The slowest copy counts, unless copies exist for the padding.
    pads: bool = False


def on(*cores: str) -> dict[str, float]:
    """Returns targets that only ask for a figure."""
    return dict.fromkeys(cores, 0.0)


def float_depthwise(size: int, stride: int) -> Kernel:
    name = f"float depthwise {size}x{size}, stride {stride}"
    function = f"FixedRow<{size}ul, {stride}ul, 8ul>"
    return Kernel(name, "neon/depthwise", function, "fmla", on(A53, A72, N1), pads=True)


def byte_depthwise(size: int, stride: int) -> Kernel:
    name = f"int8 depthwise {size}x{size}, stride {stride}"
    function = f"ConvolveInTiles<{size}l, {stride}l>"
    return Kernel(name, "neon_integer/depthwise", function, WIDENING, on(A53, A72, N1), pads=True)


def byte_gemm(method: str, mark: str) -> Kernel:
    name = f"int8 GEMM 4x16, {method}"
    return Kernel(name, "neon_integer/gemm", "SumTile<4ul, 4ul>", WIDENING, on(A53, A72), mark)


ARMV8_0 = {A53: 0.75, A72: 0.9, N1: 0.9}

# The A53 lacks these instructions. Its model stands in for in-order cores that have them, since
# that of the A55 runs float multiply-adds at more than the core's peak.
ARMV8_2 = {A53: 0.75, N1: 0.9}
DOT = ARMV8_2 | on(A55)

KERNELS = [
    Kernel("float GEMM 5x16", "neon/gemm", "MultiplyTiles<5ul, 4ul", "fmla", ARMV8_0),
    Kernel("float GEMM 4x16", "neon/gemm", "MultiplyTiles<4ul, 4ul", "fmla", ARMV8_0),
    Kernel("float16 GEMM 5x32", "neonhalf/gemm", "SumTile<5ul, 4ul>", "fmla", ARMV8_2),
    Kernel("int8 GEMM 5x16, dot", "neondot_integer/gemm", "SumTile<5ul, 4ul>", "sdot", DOT),
    Kernel("int8 GEMM 6x16, i8mm", "neoni8mm_integer/gemm", "SumTile<6ul, 4ul>", "smmla", on(N2)),
    Kernel(
        "scaled GEMM 5x16, dot",
        "neondot_narrow/multiply",
        "Bytes>::Multiply<5ul, 4ul>",
        "sdot",
        DOT,
    ),
    Kernel(
        "scaled GEMM 4x16, i8mm",
        "neoni8mm_narrow/multiply",
        "Bytes>::Multiply<4ul, 4ul>",
        "smmla",
        on(N2),
    ),
    byte_gemm("small weights", "smlal"),
    byte_gemm("any weights", "smull"),
    *(float_depthwise(size, stride) for size in (3, 5) for stride in (1, 2)),
    *(byte_depthwise(size, stride) for size in (3, 5) for stride in (1, 2)),
]


@dataclass
class Block:
    """Instructions that always run together, and the addresses at which control may go on."""

    instructions: list[str] = field(default_factory=list)
    successors: list[int] = field(default_factory=list)


class AnalysisError(Exception):
    pass


def run(command: list[str], text: str = "") -> str:
    result = subprocess.run(command, input=text, capture_output=True, text=True)
    if result.returncode != 0:
        raise AnalysisError(f"{command[0]} failed:\n{result.stderr}")
    return result.stdout


@functools.cache
def disassemble(build: Path, objects: str) -> list[str]:
    """Returns the listing of each function in an object file."""
    target, source = objects.split("/")
    files = sorted(build.glob(f"mlas/CMakeFiles/ortolan_mlas_{target}.dir/**/{source}.cc.o"))
    if not files:
        raise AnalysisError(f"{build} has no object for {objects}: run ./build.sh --arch aarch64")

    listing = run([OBJDUMP, "--disassemble", "--demangle", "--no-show-raw-insn", str(files[0])])
    return re.split(r"^[0-9a-f]{16} (?=<)", listing, flags=re.MULTILINE)[1:]


def branch_target(instruction: str) -> int | None:
    match = re.fullmatch(r"(?:b|b\.\w+|[ct]bn?z)\s.*0x([0-9a-f]+)", instruction)
    return int(match[1], 16) if match else None


def split_into_blocks(listing: str) -> dict[int, Block]:
    lines = re.findall(r"^ +([0-9a-f]+):\s+(.*?)\s*(?:<.*|//.*)?$", listing, re.MULTILINE)
    code = {int(address, 16): instruction for address, instruction in lines}
    entries = {branch_target(instruction) for instruction in code.values()}

    blocks: dict[int, Block] = {}
    block = None
    for address, instruction in code.items():
        block = block or blocks.setdefault(address, Block())
        block.instructions.append(instruction)

        target = branch_target(instruction)
        goes_on = instruction.split()[0] not in ("b", "br", "ret")
        if target is not None or not goes_on or address + 4 in entries:
            successors = [target, address + 4 if goes_on else None]
            block.successors = [a for a in successors if a is not None and a in code]
            block = None
    return blocks


def cycles_through(blocks: dict[int, Block], path: list[int]) -> Iterator[list[str]]:
    """Yields the instructions of every short way from the end of `path` back to its start."""
    for successor in blocks[path[-1]].successors:
        if successor == path[0]:
            yield [instruction for start in path for instruction in blocks[start].instructions]
        elif successor not in path and len(path) < MOST_BLOCKS:
            yield from cycles_through(blocks, [*path, successor])


def count(pattern: str, instructions: list[str]) -> int:
    return sum(bool(re.fullmatch(pattern, line.split()[0])) for line in instructions)


def find_loops(build: Path, kernel: Kernel) -> list[list[str]]:
    """Returns the densest loop around each of the function's blocks with the most multiplies."""
    work = functools.partial(count, kernel.mark or kernel.multiply)
    loops = []
    for listing in disassemble(build, kernel.objects):
        if kernel.function not in listing.partition("\n")[0]:
            continue

        blocks = split_into_blocks(listing)
        most = max(1, *(work(block.instructions) for block in blocks.values()))
        for start in (start for start in blocks if work(blocks[start].instructions) == most):
            if cycles := list(cycles_through(blocks, [start])):
                loops.append(max(cycles, key=lambda cycle: work(cycle) / len(cycle)))

    if not loops:
        raise AnalysisError(f"found no loop of {kernel.multiply} in {kernel.function}")
    return loops


def simulate(loop: list[str], core: str) -> float:
    """Returns the cycles of one iteration."""
    lines = [re.sub(r"0x\w+$", "top", line) if branch_target(line) else line for line in loop]
    report = run(
        [
            MCA,
            "-mtriple=aarch64",
            f"-mcpu={core}",
            "-mattr=+dotprod,+fullfp16,+i8mm",
            f"-iterations={ITERATIONS}",
            "-all-views=false",
            "-summary-view",
        ],
        "\n".join(["top:", *lines, ""]),
    )
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0]) / ITERATIONS


def count_spills(loop: list[str]) -> int:
    """Counts every use of the stack, whether it is a load or a store."""
    return sum(bool(re.search(r"\[(sp|x29)\b", line)) for line in loop)


def share_of_peak(kernel: Kernel, loop: list[str], core: str) -> float:
    peak = 1 if kernel.multiply == WIDENING else PEAKS[core]
    return count(kernel.multiply, loop) / simulate(loop, core) / peak


def judge(kernel: Kernel, loops: list[list[str]]) -> tuple[list[str], list[str]]:
    """Returns the kernel's row of the table, and what is wrong."""
    if kernel.pads:
        loops = [min(loops, key=len)]

    spills = max(map(count_spills, loops))
    faults = [f"{kernel.name} uses the stack {spills} times in its loop"] if spills else []

    shares = dict.fromkeys(PEAKS, "")
    for core, target in kernel.targets.items():
        share = min(share_of_peak(kernel, loop, core) for loop in loops)
        shares[core] = f"{share:.0%}"
        if share < target:
            faults.append(f"{kernel.name} reaches {share:.1%} on {core}, and not {target:.0%}")
    return [kernel.name, *shares.values(), str(spills)], faults


def print_row(cells: list[str]) -> None:
    print(f"| {cells[0]:30} |", *(f"{cell:>6} |" for cell in cells[1:]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    default_build = Path(__file__).resolve().parents[1] / "build" / "aarch64"
    parser.add_argument("build", nargs="?", type=Path, default=default_build)
    parser.add_argument("--show", metavar="TEXT", help="list the loops of kernels so named")
    arguments = parser.parse_args()

    print_row(["Loop", *(core.partition("-")[2].upper() for core in PEAKS), "Spills"])
    print_row(["-" * 30, *["-----:"] * (len(PEAKS) + 1)])
    all_faults = []
    for kernel in KERNELS:
        try:
            loops = find_loops(arguments.build, kernel)
            row, faults = judge(kernel, loops)
        except (AnalysisError, FileNotFoundError) as error:
            sys.exit(f"{kernel.name}: {error}")

        print_row(row)
        all_faults += faults
        if arguments.show and arguments.show in kernel.name:
            print("\n\n".join("\n".join(loop) for loop in loops))

    for fault in all_faults:
        print(fault, file=sys.stderr)
    return 1 if all_faults else 0


if __name__ == "__main__":
    sys.exit(main())
