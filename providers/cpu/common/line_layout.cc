#include "cpu/common/line_layout.h"

#include <algorithm>

#include "base/threads/parallel.h"

namespace ortolan::cpu {
namespace {

bool Contains(const Extents& axes, int64_t axis) { return std::ranges::count(axes, axis) > 0; }

// Reads the axes of `order` that are not `axes` first, then `axes`, then those of `innermost`.
Lines ReadGrouped(Binding& binding, ElementType type, const AxisOrder& order, const Extents& axes,
                  const Extents& innermost) {
  const Extents& shape = binding.shape(0);
  Extents reduced = shape;
  Lines lines;

  for (const int64_t axis : order) {
    if (Contains(axes, axis) || Contains(innermost, axis)) continue;
    lines.order.push_back(axis);
    lines.outer *= shape[axis];
  }
  for (const int64_t axis : axes) {
    lines.order.push_back(axis);
    lines.size *= shape[axis];
    reduced[axis] = 1;
  }
  for (const int64_t axis : innermost) {
    lines.order.push_back(axis);
    lines.inner *= shape[axis];
  }

  binding.ReadAs(0, type);
  lines.whole = {type, shape, binding.ReadInOrder(0, lines.order)};
  lines.per_line = {type, reduced, PackedStrides(reduced, lines.order)};
  return lines;
}

}  // namespace

Lines ReadLines(Binding& binding, ElementType type, const Extents& axes, bool wants_vectors) {
  const AxisOrder order = binding.order(0);
  Extents along;
  Extents innermost;
  for (const int64_t axis : order) {
    if (!Contains(axes, axis)) {
      innermost.push_back(axis);
      continue;
    }
    along.push_back(axis);
    if (binding.shape(0)[axis] != 1) innermost.clear();
  }

  // A short row is a sliver too, in any type but float32, whose kernels turn it themselves. A copy
  // pays that makes either kind long.
  const auto count = [&](const Extents& some) {
    int64_t product = 1;
    for (const int64_t axis : some) product *= binding.shape(0)[axis];
    return product;
  };
  const int64_t size = count(along);
  const int64_t inner = count(innermost);
  const bool is_sliver = inner == 1
                             ? size > 1 && size <= kFewColumns && type != ElementType::kFloat32
                             : inner <= kFewColumns;
  if (!wants_vectors || !is_sliver) return ReadGrouped(binding, type, order, along, innermost);

  if (size >= kManyRows) {
    innermost.clear();
  } else if (binding.size(0) >= kManyRows * size * inner) {
    const Extents few = innermost;
    std::ranges::copy_if(order, std::back_inserter(innermost), [&](int64_t axis) {
      return !Contains(axes, axis) && !Contains(few, axis);
    });
  }
  return ReadGrouped(binding, type, order, along, innermost);
}

Lines ReadRows(Binding& binding, ElementType type, const Extents& axes) {
  return ReadGrouped(binding, type, binding.order(0), axes, {});
}

void WriteLikeInput(Binding& binding, const Lines& lines) {
  binding.WriteAs(0, lines.whole.type);
  binding.WriteInOrder(0, lines.order);
  binding.AllowInPlace(0, 0);
}

void WritePerLine(Binding& binding, int output, const Lines& lines, const Extents& axes) {
  if (!binding.has_output(output)) return;
  if (binding.output_shape(output).size() == lines.order.size()) {
    binding.WriteInOrder(output, lines.order);
    return;
  }

  AxisOrder order;
  for (const int64_t axis : lines.order) {
    const auto is_before = [&](int64_t removed) { return removed < axis; };
    if (!Contains(axes, axis)) order.push_back(axis - std::ranges::count_if(axes, is_before));
  }
  binding.WriteInOrder(output, order);
}

Extents AxisRange(int first, int end) {
  Extents axes;
  for (int axis = first; axis < end; ++axis) axes.push_back(axis);
  return axes;
}

Shape ReducedShape(const Shape& shape, const Extents& axes, bool keeps_axes) {
  Shape reduced;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (!Contains(axes, axis)) {
      reduced.push_back(shape[axis]);
    } else if (keeps_axes) {
      reduced.push_back(1);
    }
  }
  return reduced;
}

void ForEachLineBlock(mlas::Workers& workers, const Lines& lines, int64_t cost,
                      mlas::FunctionRef<void(const LineBlock&)> body, int64_t most_columns) {
  if (lines.inner == 1) {
    ParallelRanges(workers, lines.outer, cost * lines.size, [&](int64_t begin, int64_t end, int) {
      body({begin, end - begin, begin * lines.size});
    });
    return;
  }

  const int64_t strips = (lines.inner + most_columns - 1) / most_columns;
  const int64_t strip_cost = cost * lines.size * std::min(lines.inner, most_columns);
  ParallelRanges(workers, lines.outer * strips, strip_cost, [&](int64_t begin, int64_t end, int) {
    for (int64_t strip = begin; strip < end; ++strip) {
      const int64_t outer = strip / strips;
      const int64_t column = strip % strips * most_columns;
      body({outer * lines.inner + column, std::min(most_columns, lines.inner - column),
            outer * lines.size * lines.inner + column});
    }
  });
}

}  // namespace ortolan::cpu
