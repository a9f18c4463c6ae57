// Paired products (Winograd, 1968), for cores whose add units idle beside their multiply-add units:
//
//   a0 * b0 + a1 * b1  =  (a0 + b1) * (a1 + b0)  -  a0 * a1  -  b0 * b1
//
// Over a whole product, the last two terms are one number for each row and one for each column. So
// two multiply-adds become one, and two additions. The depth goes by in rounds, of which the first
// two steps form a pair. Steps that are left over at the end are plain.
//
// The sums a + b lose the digits of the smaller side. So the columns are scaled to one magnitude
// when they are packed, and each row to the same on every run. A row that would lose digits even
// so, or that is not finite, is unfit.
//
//   piece   factors [width], terms [width], weights [depth][width]
//   row     values [kMostDepth], RowBalance
//   steps   the mean square of each step's weights, and the sum of those

#pragma once

#include "mlas/gemm/converted_kernels.h"
#include "mlas/kernels/common/product_tile.h"

namespace ortolan::mlas::MLAS_ISA {

// Three fill all four units. With 16 registers, that measured 2% slower on Zen 3.
inline constexpr size_t kRound = kRegisters == 32 ? 3 : 4;

// 24 KB of a 16-column panel fit L1. A wider one is read from L2 at any useful depth.
inline constexpr size_t kMostDepth = kPieceWidth > 16 ? 768 : 384;

// An odd number of lines, so that the rows of a tile fall into different sets of the cache.
inline constexpr size_t kRowStride = kMostDepth + kLineFloats;

inline constexpr size_t kPieceTables = 2;

struct RowBalance {
  float term;    // The sum of the products of its pairs.
  float factor;  // Undoes the scaling.
};

void BalanceColumns(const PieceToConvert& piece);
void BalanceRows(const RowsToConvert& given);

}  // namespace ortolan::mlas::MLAS_ISA
