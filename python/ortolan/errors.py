"""The engine's failures as exceptions, under the names that onnxruntime gives them."""


class Error(Exception):
    """The base of every failure that the engine reports."""


class Fail(Error):
    """A failure of no more specific kind, such as a cancelled run."""


class InvalidArgument(Error):
    """An input or option has the wrong name, type, shape or value."""


class NoSuchFile(Error):
    """The model, or its external data, does not exist."""


class RuntimeException(Error):
    """The machine could not do what was asked, such as find the memory."""


class InvalidProtobuf(Error):
    """The bytes are damaged, or are not an ONNX model."""


class NotImplemented(Error):
    """The model or the caller needs something that the engine lacks."""


class InvalidGraph(Error):
    """The model breaks a rule of ONNX."""


class EPFail(Error):
    """An execution provider failed."""


class MissingInput(InvalidArgument, ValueError):
    """A run was not given an input that it needs."""


class Unavailable(NotImplemented, AttributeError):
    """A member of a class that Ortolan lacks was asked for."""


class NoModel(Error):
    """There is no model to work on."""


class ModelLoadCanceled(Error):
    """The flag that cancels a load was set."""


class NotFound(Error):
    """Something that was named does not exist."""


class EngineError(Error):
    """Never raised. Like the next three, it is here for programs that catch it."""


class ModelLoaded(Error):
    """Never raised."""


class ModelRequiresCompilation(Error):
    """Never raised."""


class DeviceReset(Error):
    """Never raised."""


# By OrtErrorCode.
BY_CODE: dict[int, type[Error]] = {
    2: InvalidArgument,
    3: NoSuchFile,
    4: NoModel,
    6: RuntimeException,
    7: InvalidProtobuf,
    9: NotImplemented,
    10: InvalidGraph,
    11: EPFail,
    12: ModelLoadCanceled,
    14: NotFound,
}


def kind_of(code: int) -> type[Error]:
    return BY_CODE.get(code, Fail)
