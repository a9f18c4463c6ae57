#include "mlas/quantized/quantize.h"

#include "mlas/kernels/common/math.h"
#include "mlas/kernels/integer/bytes.h"

namespace ortolan::mlas::MLAS_ISA {
namespace {

// Calls body(index, lanes) on each vector, with a constant `lanes` for all but the last.
template <typename Body>
MLAS_INLINE void ForEachVector(size_t count, const Body& body) {
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) body(i, kLanes);
  if (i < count) body(i, count - i);
}

// Stores the byte of each real(index, lanes), which gives a vector.
template <typename Real>
MLAS_INLINE void RoundAll(const RunRounder& round, uint8_t* output, size_t count,
                          const Real& real) {
  constexpr size_t kRun = RunRounder::kMostVectors;
  size_t i = 0;
  for (; i + kRun * kLanes <= count; i += kRun * kLanes) {
    Floats run[kRun];
    MLAS_UNROLL for (size_t v = 0; v < kRun; ++v) run[v] = real(i + v * kLanes, kLanes);
    round.Store(output + i, run, kLanes);
  }
  for (; i < count; i += kLanes) round.Store(output + i, {real(i, count - i)}, count - i);
}

// Reads bytes of either signedness as floats.
struct ByteReader {
  explicit ByteReader(bool is_signed)
      : flip(As<Ints>(Broadcast(kRounder)) | (is_signed ? 0x80 : 0)),
        origin(Broadcast(kRounder + (is_signed ? 128.0F : 0.0F))) {}

  MLAS_INLINE Floats operator()(Ints bytes) const { return As<Floats>(bytes ^ flip) - origin; }

  Ints flip;
  Floats origin;
};

MLAS_INLINE Floats ZeroPoints(const ByteScale& scale, size_t first, size_t lanes) {
  return scale.zero_point ? LoadEach(scale.zero_point, scale.step, first, lanes) : Floats{};
}

void Quantize(const float* input, uint8_t* output, size_t count, const ByteScale& parameters) {
  Floats scale = Broadcast(*parameters.scale);
  ByteRounder round(ZeroPoints(parameters, 0, 1), parameters.low, parameters.high);
  const bool varies = parameters.step != 0;

  ForEachVector(count, [&](size_t i, size_t lanes) MLAS_INLINE_LAMBDA {
    if (varies) {
      scale = LoadUpTo(parameters.scale + i, lanes);
      round = ByteRounder(ZeroPoints(parameters, i, lanes), parameters.low, parameters.high);
    }
    StoreLowBytes(output + i, round(LoadUpTo(input + i, lanes) / scale), lanes);
  });
}

void Dequantize(const uint8_t* input, float* output, size_t count, const ByteScale& parameters) {
  const ByteReader read(parameters.low < 0);
  Floats scale = Broadcast(*parameters.scale);
  Floats zero_point = ZeroPoints(parameters, 0, 1);
  const bool varies = parameters.step != 0;

  ForEachVector(count, [&](size_t i, size_t lanes) MLAS_INLINE_LAMBDA {
    if (varies) {
      scale = LoadUpTo(parameters.scale + i, lanes);
      zero_point = ZeroPoints(parameters, i, lanes);
    }
    StoreUpTo(output + i, (read(WidenUpTo(input + i, lanes)) - zero_point) * scale, lanes);
  });
}

FloatRange FindRange(const float* input, size_t count) {
  // Independent chains hide the latency. The least value is kept negated.
  constexpr size_t kChains = 4;
  Floats below[kChains] = {};
  Floats above[kChains] = {};
  const auto include = [&](size_t chain, Floats x) MLAS_INLINE_LAMBDA {
    below[chain] = MaxOrSecond(-x, below[chain]);
    above[chain] = MaxOrSecond(x, above[chain]);
  };

  size_t i = 0;
  for (; i + kChains * kLanes <= count; i += kChains * kLanes) {
    MLAS_UNROLL for (size_t c = 0; c < kChains; ++c) include(c, Load(input + i + c * kLanes));
  }
  for (; i < count; i += kLanes) include(0, LoadUpTo(input + i, count - i));

  MLAS_UNROLL for (size_t c = 1; c < kChains; ++c) {
    below[0] = Max(below[0], below[c]);
    above[0] = Max(above[0], above[c]);
  }
  return {-MaxOfLanes(below[0])[0], MaxOfLanes(above[0])[0]};
}

template <typename Combine>
MLAS_INLINE void CombineBytes(const ByteArithmetic& operands, const RunRounder& round,
                              uint8_t* output, size_t count, const Combine& combine) {
  const ByteReader read(operands.is_signed);
  const ByteOperand first = operands.first;
  const ByteOperand second = operands.second;

  if (first.step != 0 && second.step != 0 && !operands.is_signed) {
    return RoundAll(round, output, count, [&](size_t i, size_t lanes) MLAS_INLINE_LAMBDA {
      return combine(ToFloats(WidenUpTo(first.data + i, lanes)),
                     ToFloats(WidenUpTo(second.data + i, lanes)));
    });
  }

  const Ints only_first = Repeat(*first.data);
  const Ints only_second = Repeat(*second.data);
  RoundAll(round, output, count, [&](size_t i, size_t lanes) MLAS_INLINE_LAMBDA {
    return combine(read(first.step == 0 ? only_first : WidenUpTo(first.data + i, lanes)),
                   read(second.step == 0 ? only_second : WidenUpTo(second.data + i, lanes)));
  });
}

// Dequantizes, combines and quantizes, for scales so unlike that they must be kept apart.
template <typename Combine>
void CombineStepByStep(const ByteArithmetic& operands, uint8_t* output, size_t count,
                       const Combine& combine) {
  const auto value = [](Floats byte, const ByteOperand& operand) MLAS_INLINE_LAMBDA {
    return (byte - ToFloats(Repeat(operand.zero_point))) * operand.scale;
  };
  const RunRounder round(operands.zero_point, operands.low, operands.high);
  CombineBytes(operands, round, output, count, [&](Floats a, Floats b) MLAS_INLINE_LAMBDA {
    return combine(value(a, operands.first), value(b, operands.second)) / operands.scale;
  });
}

// The three zero points become one constant, which leaves two multiply-adds for each element.
void Add(const ByteArithmetic& operands, uint8_t* output, size_t count) {
  // Up to here the rounding of that constant stays below a thousandth of a step.
  constexpr float kLargestRatio = 32;
  const float limit = kLargestRatio * __builtin_fabsf(operands.scale);
  if (!(__builtin_fabsf(operands.first.scale) + __builtin_fabsf(operands.second.scale) <= limit)) {
    return CombineStepByStep(operands, output, count, [](Floats a, Floats b) { return a + b; });
  }

  const Floats first_ratio = Broadcast(operands.first.scale / operands.scale);
  const Floats second_ratio = Broadcast(operands.second.scale / operands.scale);
  const Floats constant = ToFloats(Repeat(operands.zero_point)) -
                          MultiplyAdd(first_ratio, ToFloats(Repeat(operands.first.zero_point)),
                                      second_ratio * ToFloats(Repeat(operands.second.zero_point)));

  const RunRounder round(0, operands.low, operands.high);
  CombineBytes(operands, round, output, count, [&](Floats a, Floats b) MLAS_INLINE_LAMBDA {
    return MultiplyAdd(a, first_ratio, MultiplyAdd(b, second_ratio, constant));
  });
}

void Multiply(const ByteArithmetic& operands, uint8_t* output, size_t count) {
  const float scale = operands.first.scale * operands.second.scale;
  if (!__builtin_isnormal(scale) || !__builtin_isnormal(scale / operands.scale)) {
    return CombineStepByStep(operands, output, count, [](Floats a, Floats b) { return a * b; });
  }

  const Floats ratio = Broadcast(scale / operands.scale);
  const Floats first_zero = ToFloats(Repeat(operands.first.zero_point));
  const Floats second_zero = ToFloats(Repeat(operands.second.zero_point));

  const RunRounder round(operands.zero_point, operands.low, operands.high);
  CombineBytes(operands, round, output, count, [&](Floats a, Floats b) MLAS_INLINE_LAMBDA {
    return (a - first_zero) * (b - second_zero) * ratio;
  });
}

void LookUp(const uint8_t* table, const uint8_t* input, uint8_t* output, size_t count) {
  size_t i = LookUpVectors(table, input, output, count);
  for (; i < count; ++i) output[i] = table[input[i]];
}

}  // namespace

constinit const QuantizeKernels kQuantizeKernels = {
    .quantize = Quantize,
    .dequantize = Dequantize,
    .find_range = FindRange,
    .add = Add,
    .multiply = Multiply,
    .look_up = LookUp,
};

}  // namespace ortolan::mlas::MLAS_ISA
