// Loops between floats and integers of at most eight bits, and on such integers.

#pragma once

#include <cstddef>
#include <cstdint>

#include "mlas/runtime/dispatch.h"

namespace ortolan::mlas {

// A byte q from `low` to `high` stands for (q - zero_point) * scale. It is signed if `low` is
// negative. With a `step` of 1, each element has a scale and a zero point of its own.
struct ByteScale {
  const float* scale = nullptr;
  const float* zero_point = nullptr;  // Null for 0.
  size_t step = 0;
  int low = 0;
  int high = 255;
};

struct FloatRange {
  float least = 0;
  float most = 0;
};

// One operand of ByteArithmetic. With a `step` of 0, one byte stands for all.
struct ByteOperand {
  const uint8_t* data = nullptr;
  size_t step = 1;
  float scale = 1;
  int zero_point = 0;
};

// The sum or product of two runs of quantized bytes, all of one signedness. A negative scale turns
// the sum into a difference.
struct ByteArithmetic {
  ByteOperand first = {};
  ByteOperand second = {};
  bool is_signed = false;
  float scale = 1;  // The rest describes the output.
  int zero_point = 0;
  int low = 0;
  int high = 255;
};

struct QuantizeKernels {
  // Rounds ties to even. A NaN gives `low`.
  void (*quantize)(const float* input, uint8_t* output, size_t count, const ByteScale& scale);
  void (*dequantize)(const uint8_t* input, float* output, size_t count, const ByteScale& scale);

  // The narrowest range that holds 0 and every input that is not NaN.
  FloatRange (*find_range)(const float* input, size_t count);

  void (*add)(const ByteArithmetic& operands, uint8_t* output, size_t count);
  void (*multiply)(const ByteArithmetic& operands, uint8_t* output, size_t count);

  // output[i] = table[input[i]], in place if need be.
  void (*look_up)(const uint8_t* table, const uint8_t* input, uint8_t* output, size_t count);
};

}  // namespace ortolan::mlas
