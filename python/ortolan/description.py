"""What a loaded model says about itself."""

import ctypes
from dataclasses import dataclass

from ._native import Handle, allocator, api, get, take_string
from ._types import ValueType, take_type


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


def read_ports(session: Handle, kind: str) -> list[NodeArg]:
    """Lists one kind of port: "Input", "Output" or "OverridableInitializer"."""
    count, name, info = (
        getattr(api, f"SessionGet{kind}{part}") for part in ("Count", "Name", "TypeInfo")
    )
    return [
        NodeArg(
            take_string(get(name, session, index, allocator)), take_type(get(info, session, index))
        )
        for index in range(get(count, session))
    ]


def read_metadata(session: Handle) -> ModelMetadata:
    """Reads all of a model's metadata."""
    metadata = Handle(get(api.SessionGetModelMetadata, session), api.ReleaseModelMetadata)

    def text(field: str) -> str:
        return take_string(get(getattr(api, f"ModelMetadataGet{field}"), metadata, allocator))

    keys = ctypes.POINTER(ctypes.c_void_p)()
    list_keys = api.ModelMetadataGetCustomMetadataMapKeys
    entries = {}
    for index in range(
        get(list_keys, metadata, allocator, ctypes.byref(keys), kind=ctypes.c_int64)
    ):
        value = get(api.ModelMetadataLookupCustomMetadataMap, metadata, allocator, keys[index])
        entries[take_string(keys[index])] = take_string(value)
    api.AllocatorFree(allocator, keys)

    return ModelMetadata(
        producer_name=text("ProducerName"),
        graph_name=text("GraphName"),
        domain=text("Domain"),
        description=text("Description"),
        graph_description=text("GraphDescription"),
        version=get(api.ModelMetadataGetVersion, metadata, kind=ctypes.c_int64),
        custom_metadata_map=entries,
    )
