// What the files of this folder share. mlas/gemm/paired_kernels.h has the contracts.

#pragma once

#include "mlas/gemm/paired_kernels.h"
#include "mlas/kernels/common/product_tile.h"

namespace ortolan::mlas::MLAS_ISA {

void BalanceColumns(float* panel, size_t depth, size_t width, float* factors, float* importances);
void SumColumnPairs(const float* panel, size_t depth, size_t width, float* terms);
void BalanceRows(const RowsToBalance& given);

}  // namespace ortolan::mlas::MLAS_ISA
