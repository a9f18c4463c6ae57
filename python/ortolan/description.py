"""What a loaded model says about itself."""

from dataclasses import dataclass

from ._types import ValueType


@dataclass(frozen=True)
class NodeArg:
    """An input or an output."""

    name: str
    _type: ValueType

    @property
    def type(self) -> str:
        """As ONNX spells it, such as "tensor(float)"."""
        return str(self._type)

    @property
    def shape(self) -> list[int | str | None]:
        """For each dimension its size, else its name, else None."""
        return list(self._type.shape)

    def __repr__(self) -> str:
        return f"NodeArg(name={self.name!r}, type={self.type!r}, shape={self.shape})"


@dataclass(frozen=True)
class ModelMetadata:
    """The descriptive fields of the model's file."""

    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]
