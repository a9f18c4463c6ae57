// Concrete shapes, and how elements lie in memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/container/inlined_vector.h"
#include "base/element_type.h"

namespace ortolan {

inline constexpr int kMaxRank = 64;

// The size of the largest tensor: far above any memory, and low enough that sums of sizes and
// offsets cannot overflow.
inline constexpr int64_t kMostTensorBytes = sizeof(size_t) > 4 ? int64_t{1} << 48 : INT32_MAX;

// One integer per axis: sizes, strides (counted in elements) or axis numbers.
using Extents = absl::InlinedVector<int64_t, 6>;

// Axis numbers from the outermost in memory to the innermost.
using AxisOrder = Extents;

// The product of the sizes. It does not check for overflow: ByteSize does.
inline int64_t ElementCount(std::span<const int64_t> shape) {
  uint64_t count = 1;
  for (const int64_t size : shape) count *= size;
  return static_cast<int64_t>(count);
}

// The product of the sizes of the axes from `first` up to `end`.
inline int64_t ElementCount(std::span<const int64_t> shape, size_t first, size_t end) {
  return ElementCount(shape.subspan(first, end - first));
}

// Fails if a size is negative, the rank is above kMaxRank, or the tensor is too large.
// An empty tensor is held to that too, with 1 for each 0, so that every size and stride fits.
size_t ByteSize(ElementType type, std::span<const int64_t> shape);

AxisOrder RowMajorOrder(size_t rank);      // 0, 1, 2, ...
AxisOrder ChannelsLastOrder(size_t rank);  // 0, 2, 3, ..., 1

// The order of the axes by falling stride. Axes of size 1 and repeated axes (stride 0) say nothing
// about memory, and keep their places.
AxisOrder MemoryOrder(const Extents& shape, const Extents& strides);

// The strides of a tensor without gaps.
Extents PackedStrides(const Extents& shape, const AxisOrder& order);
Extents RowMajorStrides(const Extents& shape);

// Whether two sets of strides give every element the same place.
bool SameLayout(const Extents& shape, const Extents& strides, const Extents& other_strides);

// Whether the elements fill one block of memory, in some order of the axes.
bool IsPacked(const Extents& shape, const Extents& strides);

// The strides that read a tensor as though it were broadcast to `target`: 0 on repeated axes.
Extents BroadcastStrides(const Extents& shape, const Extents& strides, const Extents& target);

}  // namespace ortolan
