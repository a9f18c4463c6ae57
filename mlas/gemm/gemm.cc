#include "mlas/gemm/gemm.h"

#include <algorithm>
#include <cstring>

#include "mlas/gemm/blocking.h"
#include "mlas/gemm/converted.h"
#include "mlas/vector/transpose.h"

namespace ortolan::mlas {
namespace {

// Rows of the source are read to their end in bands this deep, whose pages all fit the TLB.
constexpr size_t kPackingBand = 32;

void PackPart(const GemmKernels& kernels, const RightMatrix& matrix, Range depth, Range columns,
              float* packed) {
  for (size_t column = columns.begin; column < columns.end; column += kernels.panel_width) {
    PanelSource source = matrix;
    source.data += static_cast<ptrdiff_t>(depth.begin) * matrix.depth_stride +
                   static_cast<ptrdiff_t>(column) * matrix.column_stride;
    source.depth = depth.size();
    source.columns = std::min(columns.end - column, kernels.panel_width);

    const size_t width = RoundUp(source.columns, kernels.lanes);
    kernels.pack_panel(source, packed + column * matrix.depth + depth.begin * width);
  }
}

// A converted matrix is read this many columns at a time, which are several lines of each row.
size_t PackingWidth(const ConvertingKernels& kernels) { return RoundUp(64, kernels.panel_width); }

PanelProduct RowsOf(const Gemm& gemm) {
  return {.rows = gemm.rows,
          .depth = gemm.right.depth,
          .left = gemm.left,
          .left_stride = gemm.left_stride,
          .output = gemm.output,
          .output_stride = gemm.output_stride,
          .epilogue = gemm.epilogue};
}

// Returns how many rows are wanted.
size_t ClearUnwantedRows(const Gemm& gemm) {
  size_t wanted = gemm.rows;
  for (size_t row = 0; gemm.wanted_rows != nullptr && row < gemm.rows; ++row) {
    if (gemm.wanted_rows[row]) continue;
    --wanted;
    if (gemm.epilogue.residual == gemm.output) continue;
    std::fill_n(gemm.output + row * gemm.output_stride, gemm.right.columns, 0.0F);
  }
  return wanted;
}

// Where a stretch of the wanted rows lies among all rows.
Runs FindRuns(const Gemm& gemm, Range stretch, Range* storage) {
  size_t count = 0;
  for (size_t row = 0, number = 0; number < stretch.end; ++row) {
    if (!gemm.wanted_rows[row] || number++ < stretch.begin) continue;
    if (count == 0 || storage[count - 1].end != row) storage[count++] = {row, row};
    ++storage[count - 1].end;
  }
  return {storage, count};
}

// One row reads each weight once, so there is nothing to keep in cache.
// Where several blocks have the same rows, the workers first convert those together. Returns false
// if that does not apply, or if the rows do not fit the scratch of all workers.
bool MultiplySharedRows(const Gemm& gemm, const BlockGrid& grid, Workers& workers) {
  constexpr size_t kLeastBlocksOfSameRows = 4;
  constexpr size_t kRowsInTask = 16;
  if (KernelsFor(gemm.right.arithmetic) == nullptr || workers.count() <= 2 ||
      grid.size() < kLeastBlocksOfSameRows * grid.row_parts()) {
    return false;
  }

  const ConvertedMatrix matrix(gemm.right);
  size_t most_rows = 0;
  for (size_t part = 0; part < grid.row_parts(); ++part) {
    most_rows = std::max(most_rows, grid.RowsOfPart(part).size());
  }
  const size_t passes = grid.row_parts() * matrix.slices();
  const size_t pass_bytes = matrix.RowsBytes(most_rows);
  const size_t scratch_floats = workers.count() * GemmScratchFloats(gemm.rows, gemm.right);
  if (passes * pass_bytes > scratch_floats * sizeof(float)) return false;

  const auto memory_of = [&](size_t part, size_t slice) {
    return reinterpret_cast<std::byte*>(gemm.scratch) +
           (part * matrix.slices() + slice) * pass_bytes;
  };
  const size_t cuts = DivideUp(most_rows, kRowsInTask);
  workers.Run(passes * cuts, [&](size_t task, int) {
    const size_t part = task / cuts / matrix.slices();
    const size_t slice = task / cuts % matrix.slices();
    const Range rows = grid.RowsOfPart(part);
    const Range some = EvenPart(rows.size(), cuts, task % cuts, kRowsInTask);
    if (some.size() == 0) return;
    matrix.Convert({RowsOf(gemm), {&rows, 1}, slice, memory_of(part, slice), nullptr}, some);
  });

  workers.Run(grid.size(), [&](size_t task, int) {
    const BlockGrid::Block block = grid[task];
    PanelProduct rows = RowsOf(gemm);
    rows.output += block.columns.begin;
    rows.epilogue = EpilogueAt(gemm.epilogue, 0, block.columns.begin);
    for (size_t slice = 0; slice < matrix.slices(); ++slice) {
      matrix.Multiply(
          {rows, {&block.rows, 1}, slice, memory_of(grid.RowPartOf(task), slice), nullptr},
          block.columns, matrix.Piece(0, block.next_column));
    }
  });
  return true;
}

void MultiplyOneRow(const Gemm& gemm, Workers& workers) {
  const PackedMatrix& right = gemm.right;
  const size_t wanted =
      TaskCount(right.depth * right.columns * kWorkPerValueMoved, workers.count());
  if (wanted == 1) return MultiplyColumns(gemm, {0, right.columns}, right.columns, 0);

  // What the kernel takes in one pass, unless workers would then idle.
  size_t unit = 8 * ActiveKernels().gemm->lanes;
  if (DivideUp(right.columns, unit) < std::min<size_t>(wanted, workers.count())) {
    unit = LimitsOf(right.arithmetic, right.depth).panel_width;
  }
  const size_t tasks = std::min(wanted, DivideUp(right.columns, unit));
  workers.Run(tasks, [&](size_t task, int worker) {
    const Range columns = EvenPart(right.columns, tasks, task, unit);
    MultiplyColumns(gemm, columns, columns.end, worker);
  });
}

}  // namespace

size_t PackedFloats(size_t depth, size_t columns) {
  return depth * RoundUp(columns, ActiveKernels().gemm->lanes);
}

PackedMatrix PackMatrix(const RightMatrix& matrix, float* packed, Workers& workers) {
  const GemmKernels& kernels = *ActiveKernels().gemm;
  const size_t band = matrix.column_stride == 1 && matrix.taps == 1 ? kPackingBand : matrix.depth;
  const size_t tasks =
      std::min(TaskCount(matrix.depth * matrix.columns * kWorkPerValueMoved, workers.count()),
               DivideUp(matrix.columns, kernels.panel_width));

  workers.Run(tasks, [&](size_t task, int) {
    const Range columns = EvenPart(matrix.columns, tasks, task, kernels.panel_width);
    for (size_t k = 0; k < matrix.depth; k += band) {
      PackPart(kernels, matrix, {k, std::min(k + band, matrix.depth)}, columns, packed);
    }
  });
  return {packed, matrix.depth, matrix.columns};
}

size_t PackedBytes(Arithmetic arithmetic, size_t depth, size_t columns) {
  if (arithmetic == Arithmetic::kPlain) return PackedFloats(depth, columns) * sizeof(float);
  if (arithmetic == Arithmetic::kStoredHalves)
    return PackedFloats(depth, columns) * sizeof(uint16_t);
  return ConvertedMatrix({nullptr, depth, columns, arithmetic}).bytes();
}

size_t PackingFloats(Arithmetic arithmetic, size_t depth) {
  const ConvertingKernels* kernels = KernelsFor(arithmetic);
  return kernels != nullptr ? depth * PackingWidth(*kernels) : 0;
}

PackedMatrix PackMatrix(Arithmetic arithmetic, const RightMatrix& matrix, void* packed,
                        float* scratch, size_t segments) {
  if (arithmetic == Arithmetic::kPlain) {
    Workers this_thread;
    return PackMatrix(matrix, static_cast<float*>(packed), this_thread);
  }

  const PackedMatrix result = {packed, matrix.depth, matrix.columns, arithmetic};
  ConvertedMatrix(result, segments)
      .Pack(
          [&, width = PackingWidth(*KernelsFor(arithmetic))](
              size_t column) -> ConvertedMatrix::PlainColumns {
            const size_t first = column / width * width;
            PanelSource source = matrix;
            source.data += static_cast<ptrdiff_t>(first) * matrix.column_stride;
            source.columns = std::min(matrix.columns - first, width);
            if (column == first) ActiveKernels().gemm->pack_panel(source, scratch);
            return {scratch + column - first, PackedFloats(1, source.columns)};
          },
          packed);
  return result;
}

PackedMatrix PackHalves(const void* matrix, bool transposed, size_t depth, size_t columns,
                        uint16_t* packed) {
  const GemmKernels& kernels = *ActiveKernels().gemm;
  const auto* source = static_cast<const std::byte*>(matrix);
  const auto at = [&](size_t index) { return source + index * sizeof(uint16_t); };
  const size_t band = transposed ? depth : kPackingBand;

  for (size_t first = 0; first < depth; first += band) {
    for (size_t column = 0; column < columns; column += kernels.panel_width) {
      const size_t count = std::min(columns - column, kernels.panel_width);
      const size_t width = RoundUp(count, kernels.lanes);
      const size_t rows = std::min(depth - first, band);
      uint16_t* panel = packed + column * depth + first * width;
      if (count < width) std::fill_n(panel, rows * width, 0);

      if (transposed) {
        ActiveKernels().transpose->of_16_bits(at(column * depth), static_cast<ptrdiff_t>(depth),
                                              panel, static_cast<ptrdiff_t>(width), count, depth);
        continue;
      }
      for (size_t k = 0; k < rows; ++k) {
        std::memcpy(panel + k * width, at((first + k) * columns + column),
                    count * sizeof(uint16_t));
      }
    }
  }
  return {packed, depth, columns, Arithmetic::kStoredHalves};
}

size_t GemmScratchFloats(size_t rows, const PackedMatrix& right) {
  if (right.arithmetic == Arithmetic::kPlain) return 0;
  if (right.arithmetic == Arithmetic::kStoredHalves) {
    const GemmKernels& kernels = *ActiveKernels().gemm;
    return MostPieceDepth(kernels) * kernels.panel_width;
  }

  const ConvertedMatrix matrix(right);
  return (matrix.JoiningBytes() + matrix.RowsBytes(std::min(rows, BlockGrid::kMostRows))) /
         sizeof(float);
}

void Multiply(const Gemm& gemm, Workers& workers) {
  if (gemm.rows == 1) {
    MultiplyOneRow(gemm, workers);
  } else {
    MultiplyInBlocks(gemm, workers);
  }
}

void MultiplyColumns(const Gemm& gemm, Range columns, size_t next_column, int worker) {
  const PackedMatrix& right = gemm.right;
  const bool is_plain = right.arithmetic == Arithmetic::kPlain;
  if (gemm.rows == 1 && (is_plain || right.arithmetic == Arithmetic::kStoredHalves)) {
    const GemmKernels& kernels = *ActiveKernels().gemm;
    PanelProduct product = RowsOf(gemm);
    product.columns = columns.size();
    product.output += columns.begin;
    product.epilogue = EpilogueAt(gemm.epilogue, 0, columns.begin);
    product.panel = WeightAt(right, columns.begin * right.depth);
    return (is_plain ? kernels.multiply_row : kernels.multiply_row_by_halves)(product);
  }

  if (gemm.rows == 1 && KernelsFor(right.arithmetic)->multiply_row != nullptr) {
    return ConvertedMatrix(right).MultiplyRow(RowsOf(gemm), columns);
  }
  MultiplyBlock(RowsOf(gemm), right, columns, next_column,
                gemm.scratch + worker * GemmScratchFloats(gemm.rows, right));
}

void MultiplyInBlocks(const Gemm& gemm, Workers& workers) {
  const PackedMatrix& right = gemm.right;
  const size_t rows = ClearUnwantedRows(gemm);
  if (rows == 0 || right.columns == 0) return;

  const size_t work = std::max(rows, kWorkPerValueMoved) * right.depth * right.columns;
  const BlockGrid grid(LimitsOf(right.arithmetic, right.depth), rows, right.depth, right.columns,
                       TaskCount(work, workers.count()), workers.count());
  if (rows == gemm.rows && MultiplySharedRows(gemm, grid, workers)) return;

  const size_t scratch_floats = GemmScratchFloats(gemm.rows, right);
  workers.Run(grid.size(), [&](size_t task, int worker) {
    const BlockGrid::Block block = grid[task];
    const auto multiply = [&](Runs runs) {
      MultiplyRuns(RowsOf(gemm), runs, right, block.columns, block.next_column,
                   gemm.scratch + worker * scratch_floats);
    };
    if (rows == gemm.rows) return multiply({&block.rows, 1});

    Range runs[BlockGrid::kMostRows];
    multiply(FindRuns(gemm, block.rows, runs));
  });
}

}  // namespace ortolan::mlas
