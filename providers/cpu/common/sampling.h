// The taps under a point at a fractional position of an image, built up one axis at a time.
#pragma once

#include <cstddef>

#include "absl/container/inlined_vector.h"
#include "mlas/vector/taps.h"

namespace ortolan::cpu {

template <typename T>
struct AxisTap {
  ptrdiff_t offset;
  T weight;
};

// A list of taps that is reused from point to point, and so allocates only while it grows.
template <typename T>
class SampleTaps {
 public:
  // One tap, at the image's first pixel.
  void Start(T weight) {
    offsets_[0] = 0;
    weights_[0] = weight;
    count_ = 1;
  }

  // Replaces each tap by its products with the taps along one more axis. Taps outside the image are
  // left out rather than given no weight, which would turn an infinite pixel into NaN.
  void Spread(const AxisTap<T>* axis, size_t axis_count) {
    if (count_ * axis_count > offsets_.size()) {
      offsets_.resize(count_ * axis_count);
      weights_.resize(count_ * axis_count);
    }

    ptrdiff_t* offsets = offsets_.data();
    T* weights = weights_.data();
    for (size_t old = count_; old-- > 0;) {
      const AxisTap<T> base = {offsets[old], weights[old]};
      for (size_t i = 0; i < axis_count; ++i) {
        offsets[old * axis_count + i] = base.offset + axis[i].offset;
        weights[old * axis_count + i] = base.weight * axis[i].weight;
      }
    }
    count_ *= axis_count;
  }

  mlas::Taps<T> Over(const T* image, size_t channels, T* output) const {
    return {.input = image,
            .output = output,
            .channels = channels,
            .count = count_,
            .offsets = offsets_.data(),
            .weights = weights_.data()};
  }

  size_t count() const { return count_; }
  ptrdiff_t offset(size_t tap) const { return offsets_[tap]; }

 private:
  static constexpr size_t kUsual = 64;

  size_t count_ = 0;
  absl::InlinedVector<ptrdiff_t, kUsual> offsets_ = decltype(offsets_)(kUsual);
  absl::InlinedVector<T, kUsual> weights_ = decltype(weights_)(kUsual);
};

// The position limited to a range that converts safely to an integer. NaN counts as far outside.
template <typename T>
T LimitPosition(T position) {
  constexpr T kFar = 1e15;
  return position > kFar ? kFar : position > -kFar ? position : -kFar;
}

// std::floor is a call on the baseline instruction sets.
template <typename T>
int64_t FloorToInteger(T limited) {
  const auto truncated = static_cast<int64_t>(limited);
  return truncated - (limited < static_cast<T>(truncated) ? 1 : 0);
}

}  // namespace ortolan::cpu
