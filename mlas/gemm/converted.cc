#include "mlas/gemm/converted.h"

#include <algorithm>
#include <cstring>

namespace ortolan::mlas {
namespace {

// Slices start at multiples of this, so that only the last may end within a vector of any type.
constexpr size_t kSliceUnit = 64;

// Rows that consist of segments are joined this many at a time, which stay in L1.
constexpr size_t kJoinedRows = 16;

size_t StepsBytes(size_t depth) { return RoundUp((depth + 1) * sizeof(float), kCacheLineBytes); }

// The pieces of all segments together are at most twice as deep as one alone may be.
size_t MostDepth(const ConvertingKernels& kernels, size_t segments) {
  if (segments <= 2) return kernels.most_depth;
  return RoundUp(DivideUp(2 * kernels.most_depth, segments), kSliceUnit);
}

size_t CountOf(Runs runs) {
  size_t rows = 0;
  for (const Range& run : runs) rows += run.size();
  return rows;
}

// Converted rows follow a flag for each that says whether it is unfit.
size_t FlagsBytes(size_t rows) { return RoundUp(rows, kCacheLineBytes); }

// Calls `visit(part, first, stride)` for parts of a run, whose `depth` then lies in plain rows.
template <typename Visit>
void ForPlainRows(const PanelProduct& rows, Range run, Range depth, float* joining,
                  const Visit& visit) {
  if (rows.row_pointers == nullptr) {
    return visit(run, rows.left + run.begin * rows.left_stride + rows.row_offset + depth.begin,
                 rows.left_stride);
  }

  const size_t stride = RoundUp(depth.size(), kCacheLineBytes / sizeof(float));
  for (size_t first = run.begin; first < run.end; first += kJoinedRows) {
    const Range part = {first, std::min(first + kJoinedRows, run.end)};
    ActiveKernels().gemm->join_rows(RowsOf(rows, part), depth.begin, depth.size(), joining, stride);
    visit(part, joining, stride);
  }
}

}  // namespace

const ConvertingKernels* KernelsFor(Arithmetic arithmetic) {
  const KernelTable& table = ActiveKernels();
  switch (arithmetic) {
    case Arithmetic::kPairs:
      return table.pairs;
    case Arithmetic::kHalves:
      return table.halves;
    case Arithmetic::kWords:
      return table.words;
    case Arithmetic::kBytes:
      return table.bytes;
    default:
      return nullptr;
  }
}

ConvertedMatrix::ConvertedMatrix(const PackedMatrix& matrix, size_t segments)
    : kernels_(*KernelsFor(matrix.arithmetic)),
      data_(static_cast<const std::byte*>(matrix.data)),
      segments_(segments),
      depth_(segments == 1 ? matrix.depth : matrix.depth / segments),
      columns_(matrix.columns),
      slices_(std::max<size_t>(DivideUp(depth_, MostDepth(kernels_, segments)), 1)),
      slice_depth_(slices_ == 1 ? depth_ : RoundUp(DivideUp(depth_, slices_), kSliceUnit)),
      slice_bytes_(slices_ == 1 ? 0 : SliceBytes(0)) {}

Range ConvertedMatrix::DepthOf(size_t slice) const {
  return {slice * slice_depth_, std::min((slice + 1) * slice_depth_, depth_)};
}

// The bytes of a piece are in proportion to its width.
size_t ConvertedMatrix::PieceStart(size_t slice, size_t column) const {
  const size_t depth = DepthOf(slice).size();
  return StepsBytes(depth) + segments_ * kernels_.piece_bytes(depth, column);
}

size_t ConvertedMatrix::SliceBytes(size_t slice) const {
  return RoundUp(PieceStart(slice, RoundUp(columns_, kernels_.lanes)), kCacheLineBytes);
}

const std::byte* ConvertedMatrix::Piece(size_t slice, size_t column) const {
  return data_ + (column < columns_ ? SliceStart(slice) + PieceStart(slice, column) : bytes());
}

const float* ConvertedMatrix::StepsOf(size_t slice) const {
  return reinterpret_cast<const float*>(data_ + SliceStart(slice));
}

void ConvertedMatrix::Pack(const float* plain, void* packed) const {
  const GemmKernels& kernels = *ActiveKernels().gemm;
  Pack(
      [&](size_t column) -> PlainColumns {
        const size_t first = column / kernels.panel_width * kernels.panel_width;
        return {plain + first * segments_ * depth_ + column - first,
                PanelWidth(kernels, columns_, first)};
      },
      packed);
}

void ConvertedMatrix::Pack(FunctionRef<PlainColumns(size_t column)> columns_from,
                           void* packed) const {
  const auto start_of = [&](size_t slice) {
    return static_cast<std::byte*>(packed) + SliceStart(slice);
  };
  for (size_t slice = 0; slice < slices_; ++slice) {
    std::memset(start_of(slice), 0, PieceStart(slice, 0));
  }

  for (const auto stage : {kernels_.weigh_steps, kernels_.convert_piece}) {
    for (size_t column = 0; stage != nullptr && column < columns_; column += kernels_.panel_width) {
      const PlainColumns plain = columns_from(column);
      const size_t width = PackedFloats(1, std::min(columns_ - column, kernels_.panel_width));
      for (size_t index = 0; index < slices_ * segments_; ++index) {
        const size_t slice = index / segments_;
        const size_t segment = index % segments_;
        const Range depth = DepthOf(slice);
        stage({.panel = plain.data + (segment * depth_ + depth.begin) * plain.stride,
               .stride = plain.stride,
               .depth = depth.size(),
               .width = width,
               .matrix_columns = segments_ * columns_,
               .steps = reinterpret_cast<float*>(start_of(slice)),
               .piece = start_of(slice) + PieceStart(slice, column) +
                        segment * kernels_.piece_bytes(depth.size(), width)});
      }
    }
  }
}

size_t ConvertedMatrix::RowsBytes(size_t rows) const {
  return FlagsBytes(rows) + RoundUp(rows * kernels_.row_bytes(slice_depth_), kCacheLineBytes);
}

size_t ConvertedMatrix::JoiningBytes() const {
  return kJoinedRows * RoundUp(slice_depth_ * sizeof(float), kCacheLineBytes);
}

void ConvertedMatrix::Convert(const Pass& pass) const {
  size_t place = 0;
  for (const Range& run : pass.runs) {
    ConvertRun(pass, run, place);
    place += run.size();
  }
}

void ConvertedMatrix::Convert(const Pass& pass, Range some) const {
  const size_t first = pass.runs.front().begin;
  ConvertRun(pass, {first + some.begin, first + some.end}, some.begin);
}

void ConvertedMatrix::ConvertRun(const Pass& pass, Range run, size_t place) const {
  const Range depth = DepthOf(pass.slice);
  const size_t row_bytes = kernels_.row_bytes(depth.size());
  RowsToConvert task = {
      .depth = depth.size(),
      .steps = StepsOf(pass.slice),
      .target = pass.converted + FlagsBytes(CountOf(pass.runs)) + place * row_bytes,
      .target_stride = row_bytes,
      .are_unfit = reinterpret_cast<bool*>(pass.converted) + place};

  ForPlainRows(pass.rows, run, depth, pass.joining,
               [&](Range part, const float* first, size_t stride) {
                 task.rows = part.size();
                 task.source = first;
                 task.source_stride = stride;
                 kernels_.convert_rows(task);
                 task.target += part.size() * row_bytes;
                 task.are_unfit += part.size();
               });
}

void ConvertedMatrix::Multiply(const Pass& pass, Range columns, const void* upcoming) const {
  const size_t depth = DepthOf(pass.slice).size();
  const size_t rows = CountOf(pass.runs);
  const auto* are_unfit = reinterpret_cast<const bool*>(pass.converted);
  const bool are_all_fit = std::memchr(are_unfit, true, rows) == nullptr;
  const size_t piece_bytes = kernels_.piece_bytes(depth, kernels_.panel_width);
  const Epilogue epilogue = EpilogueOfSlice(pass.rows, pass.slice == 0, pass.slice + 1 == slices_);

  PanelProduct product = {.depth = depth,
                          .converted_stride = kernels_.row_bytes(depth),
                          .steps = StepsOf(pass.slice),
                          .output_stride = pass.rows.output_stride};
  if (pass.slice + 1 < slices_) upcoming = Piece(pass.slice + 1, columns.begin);
  const std::byte* piece = Piece(pass.slice, columns.begin);
  for (size_t column = columns.begin; column < columns.end; column += kernels_.panel_width) {
    product.columns = std::min(columns.end - column, kernels_.panel_width);
    const size_t offset = column - columns.begin;
    product.panel = piece;
    piece += piece_bytes;

    for (size_t index = 0, done = 0; index < pass.runs.size(); done += pass.runs[index++].size()) {
      const Range run = pass.runs[index];
      product.rows = run.size();
      product.converted_rows = pass.converted + FlagsBytes(rows) + done * product.converted_stride;
      product.output = pass.rows.output + run.begin * product.output_stride + offset;
      product.epilogue = EpilogueAt(epilogue, run.begin, offset);
      product.prefetch = column + product.columns < columns.end ? piece : upcoming;
      product.prefetch_bytes = piece_bytes;
      SharePrefetch(product, index, pass.runs.size());

      if (are_all_fit) {
        kernels_.multiply_panel(product);
      } else {
        MultiplyByFitness(pass, run, product, are_unfit + done);
      }
    }
  }
}

void ConvertedMatrix::MultiplyByFitness(const Pass& pass, Range run, const PanelProduct& converted,
                                        const bool* are_unfit) const {
  ForLikeRows({are_unfit, run.size()}, [&](Range like, bool is_unfit) {
    if (!is_unfit) return kernels_.multiply_panel(RowsOf(converted, like));

    ForPlainRows(pass.rows, {run.begin + like.begin, run.begin + like.end}, DepthOf(pass.slice),
                 pass.joining, [&](Range part, const float* first, size_t stride) {
                   PanelProduct plain =
                       RowsOf(converted, {part.begin - run.begin, part.end - run.begin});
                   plain.left = first;
                   plain.left_stride = stride;
                   kernels_.multiply_unfit(plain);
                 });
  });
}

void ConvertedMatrix::MultiplyRuns(const PanelProduct& rows, Runs runs, Range columns,
                                   size_t next_column, float* scratch) const {
  PanelProduct part = rows;
  part.output += columns.begin;
  part.epilogue = EpilogueAt(rows.epilogue, 0, columns.begin);

  Pass pass = {part, runs, 0, reinterpret_cast<std::byte*>(scratch) + JoiningBytes(), scratch};
  for (; pass.slice < slices_; ++pass.slice) {
    Convert(pass);
    Multiply(pass, columns, Piece(0, next_column));
  }
}

void ConvertedMatrix::MultiplyRow(const PanelProduct& row, Range columns) const {
  for (size_t slice = 0; slice < slices_; ++slice) {
    const Epilogue epilogue = EpilogueOfSlice(row, slice == 0, slice + 1 == slices_);
    kernels_.multiply_row({.rows = 1,
                           .columns = columns.size(),
                           .depth = DepthOf(slice).size(),
                           .left = row.left + DepthOf(slice).begin,
                           .panel = Piece(slice, columns.begin),
                           .output = row.output + columns.begin,
                           .epilogue = EpilogueAt(epilogue, 0, columns.begin)});
  }
}

}  // namespace ortolan::mlas
