#include "mlas/conv/rows.h"

namespace ortolan::mlas {

bool IsPlainMatrix(const ConvShape& shape, const ImageStrides& strides) {
  if (!shape.z.IsPointwise() || !shape.y.IsPointwise() || !shape.x.IsPointwise()) return false;
  if (shape.output_pixels() == 1) return true;
  if (strides.x < 0) return false;

  const ImageStrides even = ChannelsLast(shape, strides.x);
  return (shape.y.input == 1 || strides.y == even.y) &&
         (shape.z.input == 1 || strides.z == even.z) &&
         (shape.batch == 1 || strides.batch == even.batch);
}

bool TapsFormRuns(const ConvShape& shape, const ImageStrides& strides) {
  return shape.groups == 1 && shape.x.dilation == 1 &&
         strides.x == static_cast<ptrdiff_t>(shape.group_inputs);
}

bool TapsAreAdjacent(const ConvShape& shape, const ImageStrides& strides) {
  const ConvAxis& x = shape.x;
  return TapsFormRuns(shape, strides) && x.Contains(x.Source(0, 0)) &&
         x.Contains(x.Source(x.output - 1, x.kernel - 1));
}

PanelProduct ConvRows::Point(Range pixels, const float* input, const float* zeros,
                             const float** table) const {
  ForEachSpan(pixels, [&](const RowSpan& span) {
    const bool is_padding = span.taps.size() == 0;
    const float* first = is_padding ? zeros : input + span.offset;
    const ptrdiff_t distance = is_padding ? 0 : step();
    const float** entry = table + span.segment * pixels.size() + span.rows.begin;
    for (size_t i = 0; i < span.rows.size(); ++i) {
      entry[i] = first + static_cast<ptrdiff_t>(i) * distance;
    }
  });
  return {.rows = pixels.size(),
          .segments = segments(),
          .depth = segment_depth(),
          .row_pointers = table,
          .left_stride = pixels.size(),
          .zeros = zeros};
}

void ForEachConvBlock(const ConvShape& shape, const BlockLimits& limits, size_t tasks,
                      Workers& workers, ConvBlockTask multiply) {
  // Groups are divided only where there are too few pixels to go round.
  const size_t pixels = shape.output_pixels();
  const size_t group_parts =
      std::min(shape.groups, DivideUp(tasks, DivideUp(pixels, BlockGrid::kLeastRows)));
  const BlockGrid grid(limits, pixels, shape.group_depth(), shape.group_outputs,
                       DivideUp(tasks, group_parts), group_parts == 1 ? workers.count() : 1);

  workers.Run(group_parts * grid.size(), [&](size_t task, int worker) {
    multiply(grid[task % grid.size()], EvenPart(shape.groups, group_parts, task / grid.size()),
             worker);
  });
}

}  // namespace ortolan::mlas
