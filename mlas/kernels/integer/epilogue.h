// The parts of an IntegerEpilogue, as vectors for `lanes` columns.

#pragma once

#include "mlas/kernels/integer/bytes.h"
#include "mlas/quantized/integer_kernels.h"

namespace ortolan::mlas::MLAS_ISA {

MLAS_INLINE Floats ColumnScales(const IntegerEpilogue& epilogue, size_t column, size_t lanes) {
  return LoadEach(epilogue.weight_scales, epilogue.scale_step, column, lanes) *
         Broadcast(epilogue.input_scale) / Broadcast(epilogue.output_scale);
}

MLAS_INLINE Floats FloatBias(const IntegerEpilogue& epilogue, size_t column, size_t lanes) {
  if (epilogue.float_bias == nullptr) return Floats{};
  return LoadUpTo(epilogue.float_bias + column, lanes) / Broadcast(epilogue.output_scale);
}

MLAS_INLINE RunRounder OutputRounder(const IntegerEpilogue& epilogue) {
  return {epilogue.zero_point, epilogue.low, epilogue.high};
}

}  // namespace ortolan::mlas::MLAS_ISA
