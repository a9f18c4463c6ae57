// The inner loop of non-maximum suppression: one box against many.

#pragma once

#include <cstddef>

#include "mlas/runtime/dispatch.h"

namespace ortolan::mlas {

// Corners in order, so that top <= bottom and left <= right.
struct Box {
  float top;
  float left;
  float bottom;
  float right;
  float area;
};

// Boxes side by side. Unused places are all zero, and such a box overlaps nothing.
struct alignas(64) BoxBlock {
  static constexpr size_t kBoxes = 32;

  float top[kBoxes];
  float left[kBoxes];
  float bottom[kBoxes];
  float right[kBoxes];
  float area[kBoxes];
};

struct BoxKernels {
  // Whether the intersection over union of `box` with any in the blocks exceeds a threshold >= 0.
  bool (*overlaps_any)(const Box& box, const BoxBlock* blocks, size_t count, float threshold);
};

}  // namespace ortolan::mlas
