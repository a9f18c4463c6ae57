#include "cpu/tensor/indices.h"

#include <array>

namespace ortolan::cpu {

void ElementIndices::Check(const ShapeRule& rule, int axis) {
  rule.RequireRank(1, rule.rank(0));
  for (int other = 0; other < rule.rank(0); ++other) {
    const Dim excess = rule.shape(1)[other] - rule.shape(0)[other];
    if (other != axis && excess.known() && excess.value() > 0) {
      Fail(rule.Describe(1), ", is longer on axis ", other, " than ", rule.Describe(0));
    }
  }
}

ElementIndices::ElementIndices(Binding& binding, int axis, const Extents& data_strides)
    : range_(binding, 0, axis),
      axis_stride_(data_strides[axis]),
      walk_(PlanWalk(binding, axis, data_strides)) {}

Walk ElementIndices::PlanWalk(Binding& binding, int axis, Extents data_strides) {
  constexpr int64_t kEntriesPerTile = 2048;

  const Extents& shape = binding.shape(1);
  data_strides[axis] = 0;

  // Indices often come from Expand, and are read as the view that it gives.
  binding.ReadAs(1, ElementType::kInt64);
  Walk walk(shape, RowMajorOrder(shape.size()),
            std::array{data_strides, binding.ReadStrided(1), RowMajorStrides(shape)});
  walk.LimitTiles(kEntriesPerTile);
  return walk;
}

std::optional<Shape> IndexTuples::SlicesShape(const ShapeRule& rule, int64_t batch_rank) {
  rule.RequireRank(1, 1, kMaxRank);
  const Shape& data = rule.shape(0);
  Shape shape = rule.shape(1);
  const Dim length = shape.back();
  shape.pop_back();

  if (batch_rank < 0 || batch_rank > std::ssize(shape) || batch_rank > rule.rank(0)) {
    Fail(rule.Describe(0), ", and ", rule.Describe(1), ", have no ", batch_rank, " batch axes");
  }
  for (int axis = 0; axis < batch_rank; ++axis) {
    shape[axis] = Unify(shape[axis], data[axis], "the batch sizes of data and indices");
  }

  if (!length.known()) return std::nullopt;
  if (length.value() > rule.rank(0) - batch_rank) {
    Fail(rule.Describe(1), ", addresses more axes than there are in ", rule.Describe(0));
  }
  shape.insert(shape.end(), data.begin() + batch_rank + length.value(), data.end());
  return shape;
}

IndexTuples::IndexTuples(Binding& binding, int batch_rank) {
  const Extents& data = binding.shape(0);
  const Extents& indices = binding.shape(1);
  const int slice_axis = batch_rank + static_cast<int>(indices.back());

  for (int axis = batch_rank; axis < slice_axis; ++axis) ranges_.emplace_back(binding, 0, axis);
  batches_ = ElementCount(indices, 0, batch_rank);
  tuples_per_batch_ = ElementCount(indices, batch_rank, indices.size() - 1);
  slice_size_ = ElementCount(data, slice_axis, data.size());

  binding.ReadAs(1, ElementType::kInt64);
  positions_ = binding.ReserveScratch(batches_ * tuples_per_batch_ * sizeof(int64_t));
}

std::span<const int64_t> IndexTuples::Positions(const Frame& frame) const {
  const auto* index = frame.input<int64_t>(1);
  auto* positions = frame.scratch<int64_t>(positions_);

  size_t count = 0;
  for (int64_t batch = 0; batch < batches_; ++batch) {
    for (int64_t tuple = 0; tuple < tuples_per_batch_; ++tuple) {
      int64_t position = batch;
      for (const IndexRange& range : ranges_) {
        position = position * range.size() + range.Position(*index++);
      }
      positions[count++] = position;
    }
  }
  return {positions, count};
}

}  // namespace ortolan::cpu
