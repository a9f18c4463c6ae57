// Keeps weights away from protobuf, which would copy them and refuses more than 2 GB.
#pragma once

#include <cstddef>
#include <span>

namespace onnx {
class ModelProto;
}

namespace ortolan {

// Payloads from this size on stay where they are.
inline constexpr size_t kFewestBytesLeftInPlace = 16 << 10;

// Parses the model with each large `raw_data` replaced by a `segment` field that gives its range
// in `bytes`. Fails, saying what the bytes seem to be instead, if they are no model.
void ParseOutline(std::span<const std::byte> bytes, onnx::ModelProto& model);

}  // namespace ortolan
