// Float matrix products. The right operand is packed first: once if it is a weight, or on every
// run.
//
//   float* memory = Allocate(PackedFloats(depth, columns));  // Fastest when aligned to 64 bytes.
//   const PackedMatrix right = PackMatrix({b, b_stride, 1, depth, columns}, memory, workers);
//   Multiply({.rows = rows, .left = a, .left_stride = depth, .right = right,
//             .output = c, .output_stride = columns}, workers);
//
// Inside a task, pass a default-constructed Workers to stay on the calling thread.

#pragma once

#include <cstddef>

#include "mlas/gemm/gemm_kernels.h"
#include "mlas/runtime/arithmetic.h"
#include "mlas/runtime/workers.h"

namespace ortolan::mlas {

// `scale * data[k * depth_stride + n * column_stride]`. Packing is fast when either stride is 1.
using RightMatrix = PanelSource;

// For kPlain and kStoredHalves: panels of GemmKernels::panel_width columns, one after another, each
// [depth][width]. The last one is only as many vectors wide as it needs.
struct PackedMatrix {
  const void* data = nullptr;
  size_t depth = 0;
  size_t columns = 0;
  Arithmetic arithmetic = Arithmetic::kPlain;
};

size_t PackedFloats(size_t depth, size_t columns);
PackedMatrix PackMatrix(const RightMatrix& matrix, float* packed, Workers& workers);

// The same for any arithmetic but kStoredHalves, on the calling thread. PackedBytes is a whole
// number of floats. ConvertedMatrix explains the segments.
size_t PackedBytes(Arithmetic arithmetic, size_t depth, size_t columns);
size_t PackingFloats(Arithmetic arithmetic, size_t depth);
PackedMatrix PackMatrix(Arithmetic arithmetic, const RightMatrix& matrix, void* packed,
                        float* scratch, size_t segments = 1);

// Packs a dense float16 matrix, [depth][columns] or the transpose, for kStoredHalves.
PackedMatrix PackHalves(const void* matrix, bool transposed, size_t depth, size_t columns,
                        uint16_t* packed);

// The scratch that each worker needs for a product of this many rows. A plain matrix needs none.
size_t GemmScratchFloats(size_t rows, const PackedMatrix& right);

// output = epilogue(left x right), where rows of `left` and `output` are contiguous.
struct Gemm {
  size_t rows = 0;
  const float* left = nullptr;
  size_t left_stride = 0;
  PackedMatrix right = {};
  float* output = nullptr;
  size_t output_stride = 0;
  Epilogue epilogue = {};
  float* scratch = nullptr;

  // If set, the other rows are not computed. They get zeros, unless they hold the residual.
  const bool* wanted_rows = nullptr;
};

// The result does not depend on the number of workers.
void Multiply(const Gemm& gemm, Workers& workers);

}  // namespace ortolan::mlas
