#include "mlas/gemm/paired.h"

#include <algorithm>
#include <numeric>

#include "mlas/gemm/paired_kernels.h"

namespace ortolan::mlas {
namespace {

constexpr size_t kLineFloats = kCacheLineBytes / sizeof(float);

// On Zen 3, balancing a row costs what pairing gains on about 48 columns, and a depth of 64 gained
// nothing.
constexpr size_t kLeastColumns = 96;
constexpr size_t kLeastDepth = 96;

// Cuts through the depth, each of which starts on a cache line and so on a pair.
class Slices {
 public:
  explicit Slices(size_t depth)
      : depth_(depth), count_(DivideUp(depth, ActiveKernels().paired->most_depth)) {}

  size_t size() const { return count_; }
  Range operator[](size_t index) const { return EvenPart(depth_, count_, index, kLineFloats); }

 private:
  size_t depth_;
  size_t count_;
};

// Where the tables start that follow the panels.
struct Tables {
  Tables(size_t depth, size_t columns)
      : width(PackedFloats(1, columns)),
        factors(PackedFloats(depth, columns)),
        terms(factors + width),
        importances(terms + Slices(depth).size() * width),
        energies(importances + depth),
        end(RoundUp(energies + Slices(depth).size(), kLineFloats)) {}

  size_t width;
  size_t factors;      // [column]
  size_t terms;        // [slice][column]
  size_t importances;  // [step]
  size_t energies;     // [slice]
  size_t end;
};

size_t RowStride() { return ActiveKernels().paired->row_stride; }

// Joins a slice of each row from its segments.
void Gather(const PanelProduct& rows, Range slice, float* target) {
  const size_t stride = RowStride();
  for (size_t k = slice.begin; k < slice.end;) {
    const float* const* pointers = rows.row_pointers + k / rows.depth * rows.left_stride;
    const size_t offset = k % rows.depth;
    const size_t count = std::min(rows.depth - offset, slice.end - k);
    for (size_t row = 0; row < rows.rows; ++row) {
      std::copy_n(pointers[row] + rows.row_offset + offset, count,
                  target + row * stride + (k - slice.begin));
    }
    k += count;
  }
}

// Neighbouring rows that take the same kernel go together.
void MultiplyByFitness(const PanelProduct& whole, bool are_all_fit) {
  const KernelTable& kernels = ActiveKernels();
  if (are_all_fit) return kernels.paired->multiply_panel(whole);

  const auto is_fit = [&](size_t row) { return whole.balances[row].factor != 0; };
  for (Range run = {0, 0}; run.end < whole.rows;) {
    run.begin = run.end;
    while (run.end < whole.rows && is_fit(run.end) == is_fit(run.begin)) ++run.end;

    const PanelProduct part = RowsOf(whole, run);
    (is_fit(run.begin) ? kernels.paired->multiply_panel : kernels.gemm->multiply_panel)(part);
  }
}

// Puts a slice of the rows into `target`, one run after another. Returns whether all are fit.
bool Balance(const PanelProduct& rows, Runs runs, Range slice, RowsToBalance task) {
  RowBalance* const balances = task.balances;
  task.depth = slice.size();
  for (const Range& run : runs) {
    const PanelProduct part = RowsOf(rows, run);
    const bool gathers = part.row_pointers != nullptr;
    if (gathers) Gather(part, slice, task.target);

    task.rows = run.size();
    task.source = gathers ? task.target : part.left + part.row_offset + slice.begin;
    task.source_stride = gathers ? task.target_stride : part.left_stride;
    ActiveKernels().paired->balance_rows(task);
    task.target += run.size() * task.target_stride;
    task.balances += run.size();
  }
  return std::all_of(balances, task.balances, [](RowBalance row) { return row.factor != 0; });
}

}  // namespace

bool PairingPays(size_t depth, size_t columns) {
  return ActiveKernels().paired != nullptr && depth >= kLeastDepth && columns >= kLeastColumns;
}

size_t PairedFloats(size_t depth, size_t columns) { return Tables(depth, columns).end; }

PackedMatrix PackPaired(const RightMatrix& matrix, float* packed, Workers& workers) {
  const GemmKernels& plain = *ActiveKernels().gemm;
  const PairedKernels& kernels = *ActiveKernels().paired;
  const Tables tables(matrix.depth, matrix.columns);
  const Slices slices(matrix.depth);
  PackedMatrix result = PackMatrix(matrix, packed, workers);
  result.is_paired = true;

  float* importances = packed + tables.importances;
  std::fill(importances, packed + tables.end, 0.0F);
  for (size_t column = 0; column < matrix.columns; column += plain.panel_width) {
    const size_t width = PanelWidth(plain, matrix.columns, column);
    float* panel = packed + column * matrix.depth;
    kernels.balance_columns(panel, matrix.depth, width, packed + tables.factors + column,
                            importances);
    for (size_t index = 0; index < slices.size(); ++index) {
      kernels.sum_column_pairs(panel + slices[index].begin * width, slices[index].size(), width,
                               packed + tables.terms + index * tables.width + column);
    }
  }

  for (size_t k = 0; k < matrix.depth; ++k) importances[k] /= static_cast<float>(matrix.columns);
  for (size_t index = 0; index < slices.size(); ++index) {
    packed[tables.energies + index] =
        std::accumulate(importances + slices[index].begin, importances + slices[index].end, 0.0F);
  }
  return result;
}

const float* ColumnFactors(const PackedMatrix& matrix) {
  return matrix.data + PackedFloats(matrix.depth, matrix.columns);
}

size_t PairingFloats(size_t rows) { return std::min(rows, BlockGrid::kMostRows) * RowStride(); }

void MultiplyPaired(const PanelProduct& rows, Runs runs, const PackedMatrix& right, Range columns,
                    size_t next_column, float* scratch) {
  const GemmKernels& plain = *ActiveKernels().gemm;
  const Tables tables(right.depth, right.columns);
  const Slices slices(right.depth);
  const size_t stride = RowStride();
  const auto piece = [&](size_t index, size_t column) {
    if (column >= right.columns) return right.data + tables.end;
    return right.data + column * right.depth +
           slices[index].begin * PanelWidth(plain, right.columns, column);
  };

  for (size_t index = 0; index < slices.size(); ++index) {
    const Range slice = slices[index];
    const bool is_last = index + 1 == slices.size();
    RowBalance balances[BlockGrid::kMostRows];
    const bool are_all_fit = Balance(rows, runs, slice,
                                     {.importances = right.data + tables.importances + slice.begin,
                                      .weights_energy = right.data[tables.energies + index],
                                      .target = scratch,
                                      .target_stride = stride,
                                      .balances = balances});

    const Epilogue epilogue = EpilogueOfSlice(rows, index == 0, is_last);
    for (size_t column = columns.begin; column < columns.end; column += plain.panel_width) {
      const size_t next = column + plain.panel_width;
      const float* upcoming = next < columns.end ? piece(index, next)
                              : is_last          ? piece(0, next_column)
                                                 : piece(index + 1, columns.begin);

      for (size_t run = 0, done = 0; run < runs.size(); done += runs[run++].size()) {
        PanelProduct product = {
            .rows = runs[run].size(),
            .columns = std::min(next, columns.end) - column,
            .depth = slice.size(),
            .left = scratch + done * stride,
            .left_stride = stride,
            .balances = balances + done,
            .panel = piece(index, column),
            .column_factors = right.data + tables.factors + column,
            .column_terms = right.data + tables.terms + index * tables.width + column,
            .output = rows.output + runs[run].begin * rows.output_stride + column,
            .output_stride = rows.output_stride,
            .epilogue = EpilogueAt(epilogue, runs[run].begin, column),
            .prefetch = upcoming,
            .prefetch_bytes = slice.size() * plain.panel_width * sizeof(float)};
        SharePrefetch(product, run, runs.size());
        MultiplyByFitness(product, are_all_fit);
      }
    }
  }
}

}  // namespace ortolan::mlas
