// Bytes for the tests of integer kernels.

#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "mlas/harness.h"

namespace ortolan::mlas {

// Uniform from `low` to `high`, which may be negative for signed bytes.
inline std::vector<uint8_t> RandomBytes(size_t count, uint32_t seed, int low = 0, int high = 255) {
  std::vector<uint8_t> bytes;
  for (const float x : RandomFloats(count, seed, 0, static_cast<float>(high - low) + 0.999F)) {
    bytes.push_back(static_cast<uint8_t>(low + static_cast<int>(x)));
  }
  return bytes;
}

inline int ValueOf(uint8_t byte, bool is_signed) {
  return is_signed ? static_cast<int8_t>(byte) : byte;
}

}  // namespace ortolan::mlas
