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


# By OrtErrorCode.
BY_CODE: dict[int, type[Error]] = {
    2: InvalidArgument,
    3: NoSuchFile,
    6: RuntimeException,
    7: InvalidProtobuf,
    9: NotImplemented,
    10: InvalidGraph,
    11: EPFail,
}
