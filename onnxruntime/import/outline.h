// Keeps weights away from protobuf, which would copy them and refuses more than 2 GB.
#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace ortolan {

// Payloads from this size on stay where they are.
inline constexpr size_t kFewestBytesLeftInPlace = 16 << 10;

// Returns the serialized model with each large `raw_data` replaced by a `segment` field that gives
// its byte range in `model`. Fails, saying what the bytes seem to be instead, if they are no model.
std::string OutlineOf(std::span<const std::byte> model);

}  // namespace ortolan
