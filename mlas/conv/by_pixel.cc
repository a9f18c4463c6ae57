// Convolution in narrow integers, for windows that overlap. The whole input is converted first,
// each pixel as a row of its own. The microkernel then follows one pointer for each tap, as in
// direct.cc.
//
//   scratch  zeros, [pixel][slice] converted rows, [pixel] whether it is unfit, [worker] pointers

#include <algorithm>
#include <atomic>

#include "mlas/conv/algorithms.h"
#include "mlas/conv/rows.h"
#include "mlas/gemm/converted.h"

namespace ortolan::mlas {
namespace {

// Pixels go through all slices in runs of this many.
constexpr size_t kRunPixels = 64;

ConvertedMatrix FilterOf(const ConvShape& shape, Arithmetic arithmetic, const float* packed) {
  return ConvertedMatrix({packed, shape.group_depth(), shape.group_outputs, arithmetic},
                         shape.taps());
}

class ByPixel {
 public:
  explicit ByPixel(const Conv& conv)
      : conv_(conv),
        shape_(conv.shape),
        kernels_(*KernelsFor(conv.recipe.arithmetic)),
        filter_(FilterOf(shape_, conv.recipe.arithmetic, conv.filter)),
        pixels_(shape_.batch * shape_.z.input * shape_.y.input * shape_.x.input),
        slice_bytes_(kernels_.row_bytes(filter_.DepthOf(0).size())),
        pixel_bytes_(filter_.slices() * slice_bytes_),
        zero_bytes_(std::max(pixel_bytes_,
                             RoundUp(shape_.group_inputs * sizeof(float), kCacheLineBytes))) {}

  size_t ScratchBytes(int workers) const { return TableStart(workers); }

  void Run(std::byte* scratch, Workers& workers) const {
    std::fill_n(scratch, zero_bytes_, std::byte{0});
    const bool has_unfit = ConvertInput(scratch, workers);

    const size_t tasks = TaskCount(shape_.output_pixels() * shape_.weight_count(), workers.count());
    ForEachConvBlock(shape_, LimitsOf(conv_.recipe.arithmetic, shape_.group_inputs), tasks, workers,
                     [&](const BlockGrid::Block& block, Range /*groups*/, int worker) {
                       MultiplyBlock(block, has_unfit, scratch, worker);
                     });
  }

 private:
  size_t FlagsStart() const { return zero_bytes_ + pixels_ * pixel_bytes_; }

  // A worker has a table for the converted pixels, and one for the plain ones.
  size_t TableStart(int worker) const {
    return RoundUp(FlagsStart() + pixels_, kCacheLineBytes) +
           worker * 2 * shape_.taps() * BlockGrid::kMostRows * sizeof(float*);
  }

  // Returns whether any pixel is unfit.
  bool ConvertInput(std::byte* scratch, Workers& workers) const {
    // The input as the pixels of a pointwise convolution, which are one line if evenly spaced.
    ConvShape points = shape_;
    for (ConvAxis* axis : {&points.z, &points.y, &points.x}) *axis = {axis->input, axis->input};
    const size_t line_pixels = IsPlainMatrix(points, conv_.strides) ? pixels_ : points.x.input;

    std::atomic<bool> has_unfit = false;
    const size_t tasks =
        TaskCount(pixels_ * shape_.group_inputs * kWorkPerValueMoved, workers.count());
    workers.Run(tasks, [&](size_t task, int) {
      for (Range rest = EvenPart(pixels_, tasks, task); rest.size() != 0;) {
        const size_t x = rest.begin % line_pixels;
        const size_t count = std::min({rest.size(), line_pixels - x, kRunPixels});
        const float* source =
            conv_.input +
            OutputLine(points, rest.begin / line_pixels).Source(points, conv_.strides, 0, 0) +
            static_cast<ptrdiff_t>(x) * conv_.strides.x;
        if (ConvertRun(source, {rest.begin, rest.begin + count}, scratch)) has_unfit = true;
        rest.begin += count;
      }
    });
    return has_unfit;
  }

  bool ConvertRun(const float* source, Range pixels, std::byte* scratch) const {
    bool* flags = reinterpret_cast<bool*>(scratch + FlagsStart()) + pixels.begin;
    std::fill_n(flags, pixels.size(), false);

    for (size_t slice = 0; slice < filter_.slices(); ++slice) {
      bool are_unfit[kRunPixels];
      kernels_.convert_rows(
          {.rows = pixels.size(),
           .depth = filter_.DepthOf(slice).size(),
           .source = source + filter_.DepthOf(slice).begin,
           .source_stride = static_cast<size_t>(conv_.strides.x),
           .steps = filter_.StepsOf(slice),
           .target = scratch + zero_bytes_ + pixels.begin * pixel_bytes_ + slice * slice_bytes_,
           .target_stride = pixel_bytes_,
           .are_unfit = are_unfit});
      for (size_t i = 0; i < pixels.size(); ++i) flags[i] |= are_unfit[i];
    }
    return std::ranges::count(flags, flags + pixels.size(), true) != 0;
  }

  // An output is unfit if any pixel of its window is.
  void FindUnfit(const PanelProduct& rows, const std::byte* scratch, bool* are_unfit) const {
    for (size_t index = 0; index < rows.segments * rows.rows; ++index) {
      if (rows.row_pointers[index] == rows.zeros) continue;

      const size_t offset = reinterpret_cast<const std::byte*>(rows.row_pointers[index]) - scratch;
      are_unfit[index % rows.rows] |=
          scratch[FlagsStart() + (offset - zero_bytes_) / pixel_bytes_] != std::byte{0};
    }
  }

  void MultiplyBlock(const BlockGrid::Block& block, bool has_unfit, std::byte* scratch,
                     int worker) const {
    const auto* zeros = reinterpret_cast<const float*>(scratch);
    auto* table = reinterpret_cast<const float**>(scratch + TableStart(worker));
    PanelProduct rows = ConvRows(shape_, ChannelsLast(shape_, pixel_bytes_ / sizeof(float)), false)
                            .Point(block.rows, zeros + zero_bytes_ / sizeof(float), zeros, table);
    rows.output = conv_.output + block.rows.begin * conv_.output_stride;
    rows.output_stride = conv_.output_stride;
    rows.epilogue = EpilogueAt(conv_.epilogue, block.rows.begin, 0);

    bool are_unfit[BlockGrid::kMostRows] = {};
    const float** plain_table = table + rows.segments * rows.rows;
    if (has_unfit) {
      FindUnfit(rows, scratch, are_unfit);
      ConvRows(shape_, conv_.strides, false).Point(block.rows, conv_.input, zeros, plain_table);
    }

    ForEachPiece(rows, block, [&](PanelProduct product, size_t slice) {
      if (!has_unfit) return kernels_.multiply_panel(product);

      ForLikeRows({are_unfit, rows.rows}, [&](Range like, bool is_unfit) {
        product.row_pointers = is_unfit ? plain_table : table;
        product.row_offset =
            is_unfit ? filter_.DepthOf(slice).begin : slice * slice_bytes_ / sizeof(float);
        (is_unfit ? kernels_.multiply_unfit : kernels_.multiply_panel)(RowsOf(product, like));
      });
    });
  }

  // Calls `multiply(product, slice)` with the rows aimed at each piece of the block's columns.
  template <typename Multiply>
  void ForEachPiece(const PanelProduct& rows, const BlockGrid::Block& block,
                    const Multiply& multiply) const {
    const Range columns = block.columns;
    for (size_t slice = 0; slice < filter_.slices(); ++slice) {
      const bool is_last = slice + 1 == filter_.slices();
      const Epilogue epilogue = EpilogueOfSlice(rows, slice == 0, is_last);
      PanelProduct product = rows;
      product.depth = filter_.DepthOf(slice).size();
      product.row_offset = slice * slice_bytes_ / sizeof(float);
      product.steps = filter_.StepsOf(slice);
      product.prefetch_bytes =
          rows.segments * kernels_.piece_bytes(product.depth, kernels_.panel_width);

      for (size_t column = columns.begin; column < columns.end; column += kernels_.panel_width) {
        const size_t next = column + kernels_.panel_width;
        product.columns = std::min(next, columns.end) - column;
        product.panel = filter_.Piece(slice, column);
        product.output = rows.output + column;
        product.epilogue = EpilogueAt(epilogue, 0, column);
        product.prefetch = next < columns.end ? filter_.Piece(slice, next)
                           : is_last          ? filter_.Piece(0, block.next_column)
                                              : filter_.Piece(slice + 1, columns.begin);
        multiply(product, slice);
      }
    }
  }

  const Conv& conv_;
  const ConvShape& shape_;
  const ConvertingKernels& kernels_;
  ConvertedMatrix filter_;
  size_t pixels_;  // Of the input.
  size_t slice_bytes_;
  size_t pixel_bytes_;
  size_t zero_bytes_;  // They serve as a pixel of either kind.
};

size_t FilterFloats(const ConvShape& shape, const ConvRecipe& recipe) {
  return FilterOf(shape, recipe.arithmetic, nullptr).bytes() / sizeof(float);
}

size_t ScratchBytes(const Conv& conv, int workers) { return ByPixel(conv).ScratchBytes(workers); }

void Run(const Conv& conv, std::byte* scratch, Workers& workers) {
  ByPixel(conv).Run(scratch, workers);
}

}  // namespace

constinit const ConvMethod kByPixelMethod = {FilterFloats, DirectPackingFloats, PackDirectFilter,
                                             ScratchBytes, Run};

}  // namespace ortolan::mlas
