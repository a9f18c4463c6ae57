#include "base/extents.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "base/error.h"

namespace ortolan {

size_t ByteSize(ElementType type, std::span<const int64_t> shape) {
  if (shape.size() > kMaxRank) Fail("rank ", shape.size(), " is above the limit of ", kMaxRank);

  auto bytes = static_cast<int64_t>(SizeOf(type));
  bool empty = false;
  bool overflow = false;
  for (const int64_t size : shape) {
    if (size < 0) Fail("shape ", shape, " has a negative dimension");
    empty |= size == 0;
    overflow |= __builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes);
  }
  if (overflow || bytes > kMostTensorBytes) Fail("a tensor ", type, shape, " is too large");
  return empty ? 0 : bytes;
}

AxisOrder RowMajorOrder(size_t rank) {
  AxisOrder order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

AxisOrder ChannelsLastOrder(size_t rank) {
  AxisOrder order = RowMajorOrder(rank);
  if (rank > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

AxisOrder MemoryOrder(const Extents& shape, const Extents& strides) {
  AxisOrder order = RowMajorOrder(shape.size());
  const auto tells = [&](int64_t axis) { return shape[axis] > 1 && strides[axis] != 0; };

  for (size_t outer = 0; outer < order.size(); ++outer) {
    if (!tells(order[outer])) continue;
    for (size_t inner = outer + 1; inner < order.size(); ++inner) {
      const bool wider = std::abs(strides[order[inner]]) > std::abs(strides[order[outer]]);
      if (tells(order[inner]) && wider) std::swap(order[outer], order[inner]);
    }
  }
  return order;
}

Extents PackedStrides(const Extents& shape, const AxisOrder& order) {
  Extents strides(shape.size());
  int64_t stride = 1;
  for (size_t position = order.size(); position-- > 0;) {
    strides[order[position]] = stride;
    stride *= shape[order[position]];
  }
  return strides;
}

Extents RowMajorStrides(const Extents& shape) {
  Extents strides(shape.size());
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

bool SameLayout(const Extents& shape, const Extents& strides, const Extents& other_strides) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1 && strides[axis] != other_strides[axis]) return ElementCount(shape) == 0;
  }
  return true;
}

bool IsPacked(const Extents& shape, const Extents& strides) {
  return SameLayout(shape, strides, PackedStrides(shape, MemoryOrder(shape, strides)));
}

Extents BroadcastStrides(const Extents& shape, const Extents& strides, const Extents& target) {
  Extents result(target.size(), 0);
  const size_t missing = target.size() - shape.size();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) result[missing + axis] = strides[axis];
  }
  return result;
}

}  // namespace ortolan
