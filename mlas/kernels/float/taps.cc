// Vectors run across a pixel's channels, four at a time where there are that many. A last partial
// vector overlaps the one before it, and a pixel narrower than a vector takes a narrower type, so
// nothing is masked.

#include "mlas/vector/taps.h"

#include <type_traits>
#include <utility>

#include "mlas/kernels/common/vector.h"

namespace ortolan::mlas::MLAS_ISA {
namespace {

constexpr size_t kUnroll = 4;

template <typename T>
struct Maximum {
  T start() const {
    if constexpr (std::is_floating_point_v<T>) {
      return -__builtin_inff();
    } else {
      return std::is_signed_v<T> ? INT8_MIN : 0;
    }
  }

  template <typename Vector>
  Vector Add(Vector best, Vector x, size_t /*entry*/) const {
    return x > best ? x : best;
  }

  template <typename Vector>
  Vector Finish(Vector best) const {
    return best;
  }
};

// A product by the reciprocal would leave the mean of 41 ones below 1. Most divisors are powers of
// two, for which it is exact.
template <typename T>
struct DividedSum {
  explicit DividedSum(size_t count)
      : divisor(static_cast<T>(count)),
        reciprocal(1 / divisor),
        is_power_of_two((count & (count - 1)) == 0) {}

  T divisor;
  T reciprocal;
  bool is_power_of_two;

  T start() const { return 0; }

  template <typename Vector>
  Vector Add(Vector sum, Vector x, size_t /*entry*/) const {
    return sum + x;
  }

  template <typename Vector>
  Vector Finish(Vector sum) const {
    return is_power_of_two ? sum * reciprocal : sum / divisor;
  }
};

template <typename T>
struct WeightedSum {
  const T* weights;

  T start() const { return 0; }

  template <typename Vector>
  Vector Add(Vector sum, Vector x, size_t entry) const {
    return sum + x * weights[entry];
  }

  template <typename Vector>
  Vector Finish(Vector sum) const {
    return sum;
  }
};

template <size_t kVectors, size_t kWidth, typename T, typename Rule>
MLAS_INLINE void CombineBlock(const Taps<T>& taps, Rule rule, size_t pixel, size_t channel) {
  using Vector = typename VectorOf<T, kWidth>::Type;

  Vector results[kVectors];
  MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) results[v] =
      static_cast<Vector>(rule.start() - Vector{});

  const ptrdiff_t origin = static_cast<ptrdiff_t>(pixel * taps.input_stride + channel);
  const size_t first = pixel * taps.table_stride;
  for (size_t entry = first; entry < first + taps.count; ++entry) {
    const T* tap = taps.input + (origin + taps.offsets[entry]);
    MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      Vector x;
      __builtin_memcpy(&x, tap + v * kWidth, sizeof(x));
      results[v] = rule.Add(results[v], x, entry);
    }
  }

  T* output = taps.output + pixel * (taps.channels + taps.output_gap) + channel;
  MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
    const Vector x = rule.Finish(results[v]);
    __builtin_memcpy(output + v * kWidth, &x, sizeof(x));
  }
}

// The taps come by value, so that the compiler knows that no store changes them.
template <size_t kWidth, typename T, typename Rule>
void CombineInWidth(const Taps<T> taps, Rule rule) {
  constexpr size_t kSmallestVectorBytes = 16;
  constexpr size_t kNarrower = kWidth * sizeof(T) > kSmallestVectorBytes ? kWidth / 2 : 1;
  if constexpr (kWidth > 1) {
    if (taps.channels < kWidth) return CombineInWidth<kNarrower>(taps, rule);
  }

  for (size_t pixel = 0; pixel < taps.pixels; ++pixel) {
    size_t channel = 0;
    if constexpr (kWidth * sizeof(T) == sizeof(Floats)) {
      for (; channel + kUnroll * kWidth <= taps.channels; channel += kUnroll * kWidth) {
        CombineBlock<kUnroll, kWidth>(taps, rule, pixel, channel);
      }
    }
    for (; channel < taps.channels; channel += kWidth) {
      CombineBlock<1, kWidth>(taps, rule, pixel, Smaller(channel, taps.channels - kWidth));
    }
  }
}

// A window that slides over a plane by two pixels: each lane takes every other element of two
// vectors. Returns how many pixels that served, which leaves out the last, lest it read too far.
template <typename Rule, size_t... kLane>
size_t CombineEveryOther(const Taps<float> taps, Rule rule,
                         std::index_sequence<kLane...> /*lanes*/) {
  if (taps.pixels <= kLanes) return 0;

  for (size_t next = 0; next + 1 < taps.pixels; next += kLanes) {
    const size_t pixel = Smaller(next, taps.pixels - 1 - kLanes);
    Floats result = Broadcast(rule.start());
    for (size_t entry = 0; entry < taps.count; ++entry) {
      const float* tap = taps.input + 2 * pixel + taps.offsets[entry];
      const Floats even = __builtin_shufflevector(Load(tap), Load(tap + kLanes), (2 * kLane)...);
      result = rule.Add(result, even, entry);
    }
    Store(taps.output + pixel, rule.Finish(result));
  }
  return taps.pixels - 1;
}

// Single elements with a few taps each, as a linear or cubic Resize has them on a plane.
template <size_t kTaps, typename T>
void BlendFew(const Taps<T> taps) {
  for (size_t pixel = 0; pixel < taps.pixels; ++pixel) {
    const ptrdiff_t* offsets = taps.offsets + kTaps * pixel;
    const T* weights = taps.weights + kTaps * pixel;
    T sum = taps.input[offsets[0]] * weights[0];
    MLAS_UNROLL for (size_t tap = 1; tap < kTaps; ++tap) sum +=
        taps.input[offsets[tap]] * weights[tap];
    taps.output[pixel] = sum;
  }
}

template <typename T, typename Rule>
void Combine(Taps<T> taps, Rule rule) {
  // A window that slides by one pixel over a dense line treats the line as one wide pixel.
  if (taps.table_stride == 0 && taps.output_gap == 0 &&
      taps.input_stride == static_cast<ptrdiff_t>(taps.channels)) {
    taps.channels *= taps.pixels;
    taps.pixels = 1;
  }
  if constexpr (std::is_same_v<T, float>) {
    if (taps.table_stride == 0 && taps.channels + taps.output_gap == 1 && taps.input_stride == 2) {
      const size_t done = CombineEveryOther(taps, rule, std::make_index_sequence<kLanes>());
      taps.input += 2 * done;
      taps.output += done;
      taps.pixels -= done;
    }
  }
  CombineInWidth<sizeof(Floats) / sizeof(T)>(taps, rule);
}

template <typename T>
constexpr TapFunctions<T> Functions() {
  TapFunctions<T> functions = {};
  functions.maximum = [](const Taps<T>& taps) { Combine(taps, Maximum<T>{}); };
  if constexpr (std::is_floating_point_v<T>) {
    functions.divided_sum = [](const Taps<T>& taps, size_t divisor) {
      Combine(taps, DividedSum<T>(divisor));
    };
    functions.weighted_sum = [](const Taps<T>& taps) {
      const bool is_plane = taps.channels == 1 && taps.output_gap == 0 && taps.input_stride == 0;
      if (is_plane && taps.table_stride == taps.count) {
        if (taps.count == 2) return BlendFew<2>(taps);
        if (taps.count == 4) return BlendFew<4>(taps);
        if (taps.count == 16) return BlendFew<16>(taps);
      }
      Combine(taps, WeightedSum<T>{taps.weights});
    };
  }
  return functions;
}

}  // namespace

constinit const TapKernels kTapKernels = {Functions<float>(), Functions<double>(),
                                          Functions<int8_t>(), Functions<uint8_t>()};

}  // namespace ortolan::mlas::MLAS_ISA
