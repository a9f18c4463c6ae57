#include "cpu/tensor/element_copies.h"

#include <algorithm>
#include <cstring>

#include "base/threads/parallel.h"

namespace ortolan::cpu {
namespace {

// A row as short as one element is moved by one instruction if its length is a constant. kBytes is
// that length, or 0 for any other.
template <size_t kBytes>
void CopyRows(const std::byte* from, std::span<const int64_t> positions, size_t row_bytes,
              std::byte* to) {
  const size_t bytes = kBytes > 0 ? kBytes : row_bytes;
  for (const int64_t position : positions) {
    std::memcpy(to, from + position * bytes, bytes);
    to += bytes;
  }
}

auto ChooseCopyRows(size_t row_bytes) {
  switch (row_bytes) {
    case 1:
      return CopyRows<1>;
    case 2:
      return CopyRows<2>;
    case 4:
      return CopyRows<4>;
    case 8:
      return CopyRows<8>;
    case 16:
      return CopyRows<16>;
    default:
      return CopyRows<0>;
  }
}

}  // namespace

AroundAxis::AroundAxis(const Extents& shape, int axis, const AxisOrder& order) : size(shape[axis]) {
  int64_t* side = &outer;
  for (const int64_t other : order) {
    if (other == axis) {
      side = &inner;
    } else {
      *side *= shape[other];
    }
  }
}

void IndexRange::FailOn(int64_t index) const {
  Fail("index ", index, " is outside axis ", axis_, " of ", input_);
}

BoxCopy::BoxCopy(ElementType type, const Extents& box, const Place& from, const Place& to)
    : copy_(PlanCopy(box, {type, from.strides}, {type, to.strides})),
      from_bytes_(from.offset * static_cast<int64_t>(SizeOf(type))),
      to_bytes_(to.offset * static_cast<int64_t>(SizeOf(type))) {}

void FillElements(ElementType type, const void* element, void* to, int64_t count,
                  mlas::Workers& workers) {
  // The filled part is copied onto the rest, doubling until it is a good part of the L1 cache.
  constexpr size_t kLargestCopy = 8192;

  const size_t width = SizeOf(type);
  ParallelRanges(workers, count, 1, [&](int64_t begin, int64_t end, int) {
    std::byte* range = static_cast<std::byte*>(to) + begin * width;
    const size_t bytes = (end - begin) * width;

    std::memcpy(range, element, width);
    for (size_t filled = width; filled < bytes;) {
      const size_t more = std::min({filled, bytes - filled, kLargestCopy});
      std::memcpy(range + filled, range, more);
      filled += more;
    }
  });
}

void GatherRows(ElementType type, const AroundAxis& source, std::span<const int64_t> positions,
                const void* from, void* to, mlas::Workers& workers) {
  // Finding a row costs about as much as copying this many elements of it.
  constexpr int64_t kCostPerRow = 4;

  const size_t row_bytes = source.inner * SizeOf(type);
  const int64_t count = std::ssize(positions);
  const auto copy_rows = ChooseCopyRows(row_bytes);
  if (row_bytes == 0) return;

  const auto copy_range = [&](int64_t begin, int64_t end, int) {
    int64_t first = begin % count;
    for (int64_t outer = begin / count; begin < end; ++outer, first = 0) {
      const int64_t rows = std::min(count - first, end - begin);
      copy_rows(static_cast<const std::byte*>(from) + outer * source.size * row_bytes,
                positions.subspan(first, rows), row_bytes,
                static_cast<std::byte*>(to) + begin * row_bytes);
      begin += rows;
    }
  };
  ParallelRanges(workers, source.outer * count, source.inner + kCostPerRow, copy_range);
}

ElementType PartType(ElementType type) {
  if (type == ElementType::kComplex64) return ElementType::kFloat32;
  return type == ElementType::kComplex128 ? ElementType::kFloat64 : type;
}

Tensor RealParts(const Tensor& tensor) {
  const ElementType part = PartType(tensor.type());
  if (part == tensor.type()) return tensor;
  return {part, {2 * tensor.size()}, tensor.data(), tensor.storage()};
}

std::optional<Shape> SizeList(const ShapeRule& rule, int input) {
  if (rule.type(input) != ElementType::kInt64 || rule.rank(input) > 1) return std::nullopt;

  const Dim count = ElementCount(rule.shape(input));
  if (!count.known() || count.value() > 2 * kMaxRank) return std::nullopt;
  return rule.Dims(input);
}

Extents DistinctAxes(const Operands& operands, Extents axes) {
  uint64_t seen = 0;
  for (int64_t& axis : axes) {
    axis = operands.Axis(axis);
    if ((seen >> axis) & 1) Fail("axis ", axis, " is given twice");
    seen |= uint64_t{1} << axis;
  }
  return axes;
}

}  // namespace ortolan::cpu
