#include "mlas/half.h"

#include "mlas/generic/vector.h"
#include "mlas/loop.h"

namespace ortolan::mlas::MLAS_ISA {
namespace {

void FromFloat16(const uint16_t* input, float* output, size_t count) {
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) Store(output + i, LoadHalves(input + i));
  if (i == count) return;

  uint16_t rest[kLanes] = {};
  __builtin_memcpy(rest, input + i, (count - i) * sizeof(uint16_t));
  StoreFirst(output + i, LoadHalves(rest), count - i);
}

void ToFloat16(const float* input, uint16_t* output, size_t count) {
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) StoreHalves(output + i, Load(input + i));
  if (i == count) return;

  uint16_t rest[kLanes];
  StoreHalves(rest, LoadFirst(input + i, count - i));
  __builtin_memcpy(output + i, rest, (count - i) * sizeof(uint16_t));
}

void FromBfloat16(const uint16_t* input, float* output, size_t count) {
  ForEachElement<2 * kLanes>(
      count, [=](size_t i) { output[i] = __builtin_bit_cast(float, uint32_t{input[i]} << 16); });
}

void ToBfloat16(const float* input, uint16_t* output, size_t count) {
  ForEachElement<2 * kLanes>(count, [=](size_t i) {
    const auto bits = __builtin_bit_cast(uint32_t, input[i]);
    const bool is_nan = (bits & 0x7FFFFFFF) > 0x7F800000;
    const uint32_t rounded = is_nan ? bits | 0x00400000 : bits + 0x7FFF + ((bits >> 16) & 1);
    output[i] = static_cast<uint16_t>(rounded >> 16);
  });
}

}  // namespace

constinit const HalfKernels kHalfKernels = {
    .from_float16 = FromFloat16,
    .to_float16 = ToFloat16,
    .from_bfloat16 = FromBfloat16,
    .to_bfloat16 = ToBfloat16,
};

}  // namespace ortolan::mlas::MLAS_ISA
