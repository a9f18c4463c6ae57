// Paired products (Winograd, 1968), for cores whose add units idle beside their multiply-add units:
//
//   a0 * b0 + a1 * b1  =  (a0 + b1) * (a1 + b0)  -  a0 * a1  -  b0 * b1
//
// Over a whole product, the last two terms are one number for each row and one for each column. So
// two multiply-adds become one, and two additions.
//
// The sums a + b lose the digits of the smaller side. So the columns are scaled to one magnitude
// when they are packed, and each row to the same on every run, a slice of the depth at a time. A
// row that would lose digits even so, or that is not finite, takes the plain kernel.

#pragma once

#include "mlas/gemm/blocking.h"

namespace ortolan::mlas {

// Whether this CPU is faster with them, for a right operand of this size.
bool PairingPays(size_t depth, size_t columns);

// Such a matrix is packed like any other, and has tables after its panels.
size_t PairedFloats(size_t depth, size_t columns);
PackedMatrix PackPaired(const RightMatrix& matrix, float* packed, Workers& workers);

// The factors that undo the scaling of its columns.
const float* ColumnFactors(const PackedMatrix& matrix);

// The scratch of each worker, for a product of this many rows.
size_t PairingFloats(size_t rows);

// What MultiplyRuns does for such a matrix.
void MultiplyPaired(const PanelProduct& rows, Runs runs, const PackedMatrix& right, Range columns,
                    size_t next_column, float* scratch);

}  // namespace ortolan::mlas
