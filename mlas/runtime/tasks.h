// Cuts work into tasks.

#pragma once

#include <cstddef>

namespace ortolan::mlas {

inline constexpr size_t kCacheLineBytes = 64;

// Moving one value through memory takes about as long as this many multiply-adds.
inline constexpr size_t kWorkPerValueMoved = 8;

constexpr size_t DivideUp(size_t value, size_t divisor) { return (value + divisor - 1) / divisor; }
constexpr size_t RoundUp(size_t value, size_t unit) { return DivideUp(value, unit) * unit; }

struct Range {
  size_t begin = 0;
  size_t end = 0;

  size_t size() const { return end - begin; }
};

// Part `index` of `total` items that are cut, at multiples of `unit`, into `parts` near-equal
// parts.
Range EvenPart(size_t total, size_t parts, size_t index, size_t unit = 1);

// How many tasks to make of work that takes about as long as `multiply_adds` in a matrix product.
size_t TaskCount(size_t multiply_adds, int workers);

}  // namespace ortolan::mlas
