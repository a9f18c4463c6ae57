// Float convolution by the driver of rows.h. A row is never copied together: the microkernel
// follows one pointer for each tap, and padding points at a row of zeros.

#include <algorithm>

#include "mlas/conv/algorithms.h"
#include "mlas/conv/rows.h"
#include "mlas/gemm/blocking.h"
#include "mlas/gemm/gemm.h"

namespace ortolan::mlas {
namespace {

size_t GroupFloats(const ConvShape& shape, const ConvRecipe& recipe) {
  return PackedBytes(recipe.arithmetic, shape.group_depth(), shape.group_outputs) / sizeof(float);
}

// That of the first group.
PackedMatrix FilterOf(const Conv& conv) {
  return {conv.filter, conv.shape.group_depth(), conv.shape.group_outputs, conv.recipe.arithmetic};
}

// Its scratch holds a row of zeros, and for each worker a table of row pointers, [segment][pixel].
class RowPointers {
 public:
  explicit RowPointers(const Conv& conv)
      : conv_(conv), rows_(conv.shape, conv.strides, TapsAreAdjacent(conv.shape, conv.strides)) {}

  // The kernel adds a group's first channel to every pointer, that of the zeros included.
  size_t zero_floats() const { return rows_.run_taps() * conv_.shape.input_channels(); }

  // Where the table of a worker starts, and that of the one before ends.
  size_t TableOffset(int worker) const {
    return RoundUp(zero_floats() * sizeof(float), kCacheLineBytes) +
           worker * rows_.segments() * BlockGrid::kMostRows * sizeof(float*);
  }

  PanelProduct Find(Range pixels, std::byte* scratch, int worker) const {
    return rows_.Point(pixels, conv_.input, reinterpret_cast<const float*>(scratch),
                       reinterpret_cast<const float**>(scratch + TableOffset(worker)));
  }

 private:
  const Conv& conv_;
  ConvRows rows_;
};

// For each worker. These come first in the scratch.
size_t ProductFloats(const Conv& conv) {
  return GemmScratchFloats(conv.shape.output_pixels(), FilterOf(conv));
}

size_t ScratchBytes(const Conv& conv, int workers) {
  return workers * ProductFloats(conv) * sizeof(float) +
         (IsPlainMatrix(conv.shape, conv.strides) ? 0 : RowPointers(conv).TableOffset(workers));
}

// `rows` describes the left operand of the first group.
void MultiplyGroups(const Conv& conv, PanelProduct rows, const BlockGrid::Block& block,
                    Range groups, float* product_scratch) {
  const ConvShape& shape = conv.shape;
  const size_t group_floats = GroupFloats(shape, conv.recipe);
  PackedMatrix filter = FilterOf(conv);
  rows.rows = block.rows.size();
  rows.output_stride = conv.output_stride;

  for (size_t group = groups.begin; group < groups.end; ++group) {
    const size_t channel = group * shape.group_outputs;
    rows.row_offset = group * shape.group_inputs;
    rows.output = conv.output + block.rows.begin * conv.output_stride + channel;
    rows.epilogue = EpilogueAt(conv.epilogue, block.rows.begin, channel);

    filter.data = conv.filter + group * group_floats;
    const size_t next_column = shape.groups == 1 ? block.next_column : filter.columns;
    MultiplyBlock(rows, filter, block.columns, next_column, product_scratch);
  }
}

void Run(const Conv& conv, std::byte* scratch, Workers& workers) {
  const ConvShape& shape = conv.shape;
  const size_t pixels = shape.output_pixels();
  const size_t depth = shape.group_depth();
  const bool plain = IsPlainMatrix(shape, conv.strides);
  const auto pixel_stride = static_cast<size_t>(conv.strides.x);
  auto* product_scratch = reinterpret_cast<float*>(scratch);
  if (plain && shape.groups == 1) {
    Multiply({pixels, conv.input, pixel_stride, FilterOf(conv), conv.output, conv.output_stride,
              conv.epilogue, product_scratch},
             workers);
    return;
  }

  const size_t product_floats = ProductFloats(conv);
  scratch += workers.count() * product_floats * sizeof(float);

  const size_t tasks = TaskCount(pixels * DirectFilterFloats(shape, {}), workers.count());
  const RowPointers pointers(conv);
  if (!plain) std::fill_n(reinterpret_cast<float*>(scratch), pointers.zero_floats(), 0.0F);

  ForEachConvBlock(shape, LimitsOf(conv.recipe.arithmetic, depth), tasks, workers,
                   [&](const BlockGrid::Block& block, Range groups, int worker) {
                     const PanelProduct rows =
                         plain ? PanelProduct{.depth = depth,
                                              .left = conv.input + block.rows.begin * pixel_stride,
                                              .left_stride = pixel_stride}
                               : pointers.Find(block.rows, scratch, worker);
                     MultiplyGroups(conv, rows, block, groups,
                                    product_scratch + worker * product_floats);
                   });
}

}  // namespace

size_t DirectFilterFloats(const ConvShape& shape, const ConvRecipe& recipe) {
  return shape.groups * GroupFloats(shape, recipe);
}

size_t DirectPackingFloats(const ConvShape& shape, const ConvRecipe& recipe) {
  return PackingFloats(recipe.arithmetic, shape.group_depth());
}

void PackDirectFilter(const FilterToPack& filter, Workers& workers) {
  const ConvShape& shape = filter.shape;
  const size_t depth = shape.group_depth();
  for (size_t group = 0; group < shape.groups; ++group) {
    const RightMatrix matrix = {.data = filter.weights + group * shape.group_outputs * depth,
                                .depth_stride = 1,
                                .column_stride = static_cast<ptrdiff_t>(depth),
                                .depth = depth,
                                .columns = shape.group_outputs,
                                .taps = shape.taps()};
    float* packed = filter.packed + group * GroupFloats(shape, filter.recipe);
    if (filter.recipe.arithmetic == Arithmetic::kPlain) {
      PackMatrix(matrix, packed, workers);
    } else {
      PackMatrix(filter.recipe.arithmetic, matrix, packed, filter.scratch,
                 filter.recipe.algorithm == ConvAlgorithm::kByPixel ? shape.taps() : 1);
    }
  }
}

constinit const ConvMethod kDirectMethod = {DirectFilterFloats, DirectPackingFloats,
                                            PackDirectFilter, ScratchBytes, Run};

}  // namespace ortolan::mlas
