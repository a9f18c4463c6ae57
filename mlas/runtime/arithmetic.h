// The kinds of arithmetic in which products are computed.

#pragma once

#include <cstdint>

namespace ortolan::mlas {

// The operands and results of a float product are float32 in memory whichever it is. From kPairs
// on, mlas/gemm/converted.h says which a CPU has.
enum class Arithmetic : uint8_t {
  kPlain,
  kStoredHalves,  // The same, by weights that stay float16 in memory.
  kPairs,         // Float32, with additions in place of some multiplications.
  kHalves,        // Float16, in sums of at most 256 products.
  kWords,         // 16-bit integers, with a scale for each block of a row and of a column.
  kBytes,         // 8-bit integers, likewise.
};

// The type that is multiplied.
constexpr const char* TypeNameOf(Arithmetic arithmetic) {
  constexpr const char* kNames[] = {"float32", "float32", "float32", "float16", "int16", "int8"};
  return kNames[static_cast<int>(arithmetic)];
}

}  // namespace ortolan::mlas
