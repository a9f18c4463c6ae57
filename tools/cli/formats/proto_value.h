// The .pb files of ONNX test data: tensors, sequences, maps and optionals.

#ifndef ORTOLAN_CLI_FORMATS_PROTO_VALUE_H_
#define ORTOLAN_CLI_FORMATS_PROTO_VALUE_H_

#include <string_view>

#include "cli/data/array.h"

namespace ortolan::cli {

// The file does not say which of those messages it holds, so the caller does.
NamedDatum ReadProtoValue(std::string_view bytes, ONNXType kind);

}  // namespace ortolan::cli

#endif  // ORTOLAN_CLI_FORMATS_PROTO_VALUE_H_
