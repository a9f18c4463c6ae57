#include "mlas/vector/conversions.h"

#include "mlas/kernels/common/vector.h"
#include "mlas/runtime/loop.h"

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

void ToInt32(const float* input, int32_t* output, size_t count) {
  for (size_t i = 0; i < count; i += kLanes) {
    const Floats x = LoadUpTo(input + i, count - i);
    const Floats inside = Floats(Ints(x) & INT32_MAX) < 0x1p31F ? x : Floats{};
    const Ints beyond = ((x >= 0x1p31F) & INT32_MAX) | ((x <= -0x1p31F) & INT32_MIN);
    const Ints result = __builtin_convertvector(inside, Ints) | beyond;
    StoreUpTo(reinterpret_cast<float*>(output + i), Floats(result), count - i);
  }
}

void ToUint8(const float* input, uint8_t* output, size_t count) {
  constexpr size_t kBlock = 16 * kLanes;
  alignas(Floats) int32_t whole[kBlock];
  for (size_t first = 0; first < count; first += kBlock) {
    const size_t size = Smaller(kBlock, count - first);
    ToInt32(input + first, whole, size);
    ForEachElement<4 * kLanes>(size, [&](size_t i) {
      const int32_t positive = whole[i] > 0 ? whole[i] : 0;
      output[first + i] = positive < UINT8_MAX ? positive : UINT8_MAX;
    });
  }
}

}  // namespace

constinit const ConversionKernels kConversionKernels = {
    .from_float16 = FromFloat16,
    .to_float16 = ToFloat16,
    .from_bfloat16 = FromBfloat16,
    .to_bfloat16 = ToBfloat16,
    .to_uint8 = ToUint8,
    .to_int32 = ToInt32,
};

}  // namespace ortolan::mlas::MLAS_ISA
