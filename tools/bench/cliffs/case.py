"""One operator on one set of operands, and its form as a test folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike, NDArray
from onnx import defs, helper, numpy_helper

OPSETS = {"": 21, "ai.onnx.ml": 3, "com.microsoft": 1}
NEWER_OPSET = 23  # For the operators that the usual one lacks.
IR_VERSION = 10

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Drawn:
    """A tensor of random elements from `low` up to `high`, which is made only when it is needed."""

    shape: Shape
    dtype: DTypeLike = np.float32
    low: float | None = None
    high: float | None = None
    is_constant: bool = False

    def draw(self, random: np.random.Generator) -> NDArray[Any]:
        kind = np.dtype(self.dtype).kind
        low, high = {"f": (-2, 2), "i": (-50, 50), "b": (0, 2)}.get(kind, (0, 100))
        values = random.uniform(
            low if self.low is None else self.low,
            high if self.high is None else self.high,
            self.shape,
        )
        if kind == "O":
            return np.char.add("word", values.astype(int).astype(str)).astype(object)
        return np.asarray(values if kind == "f" else np.floor(values)).astype(self.dtype)

    def __str__(self) -> str:
        name = np.dtype(self.dtype).name.replace("object", "string")
        return f"{'constant ' * self.is_constant}{name}{list(self.shape)}".replace(", ", ",")


def weights(*shape: int, dtype: DTypeLike = np.float32) -> Drawn:
    scale = 0.2 if np.dtype(dtype).kind == "f" else None
    return Drawn(shape, dtype, scale and -scale, scale, is_constant=True)


# An array or a list of integers is a constant, and None is an input that is left out.
Operand = Drawn | NDArray[Any] | np.generic | Sequence[int] | None


class Case:
    """`op` starts with its domain, unless that is the default one."""

    def __init__(self, op: str, *operands: Operand, outputs: int = 1, **attributes: Any) -> None:
        self.domain, _, self.op = op.rpartition(".")
        self.operands = operands
        self.outputs = outputs
        self.attributes = attributes

    def __str__(self) -> str:
        def brief(value: object) -> str:
            if isinstance(value, onnx.GraphProto):
                return value.name
            text = str(value).replace(", ", ",")
            return text if len(text) < 40 and "\n" not in text else "..."

        parts = [brief(each) for each in self.operands if each is not None]
        parts += [f"{name}={brief(value)}" for name, value in self.attributes.items()]
        return f"{self.op}({' '.join(parts)})"

    def write(self, folder: Path) -> None:
        random = np.random.default_rng(0)
        names = [f"x{i}" if each is not None else "" for i, each in enumerate(self.operands)]
        fed: list[onnx.TensorProto] = []
        constants: list[onnx.TensorProto] = []
        for name, operand in zip(names, self.operands, strict=True):
            if isinstance(operand, Drawn):
                tensor = numpy_helper.from_array(operand.draw(random), name)
                (constants if operand.is_constant else fed).append(tensor)
            elif operand is not None:
                constants.append(numpy_helper.from_array(np.asarray(operand), name))

        onnx.save(self._model(names, fed, constants), folder / "model.onnx")
        data_set = folder / "test_data_set_0"
        data_set.mkdir()
        for index, tensor in enumerate(fed):
            onnx.save_tensor(tensor, data_set / f"input_{index}.pb")

    def _model(
        self, names: list[str], fed: list[onnx.TensorProto], constants: list[onnx.TensorProto]
    ) -> onnx.ModelProto:
        results = [f"y{index}" for index in range(self.outputs)]
        graph = helper.make_graph(
            [helper.make_node(self.op, names, results, domain=self.domain, **self.attributes)],
            self.op,
            [helper.make_tensor_value_info(each.name, each.data_type, each.dims) for each in fed],
            [onnx.ValueInfoProto(name=name) for name in results],
            constants,
        )
        is_newer = not self.domain and not defs.has(self.op, OPSETS[""])
        opsets = OPSETS | {"": NEWER_OPSET} if is_newer else OPSETS
        imports = [helper.make_opsetid(*entry) for entry in opsets.items()]
        return helper.make_model(graph, opset_imports=imports, ir_version=IR_VERSION)
