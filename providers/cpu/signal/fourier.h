// The discrete Fourier transform of any length in O(n log n). It works in float64, so that float32
// results are rounded once, and on two signals at a time, one in each lane of a vector.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace ortolan::cpu {

class FourierTransform {
 public:
  static constexpr int kLanes = 2;

  struct Point {
    using Lanes [[gnu::vector_size(kLanes * sizeof(double))]] = double;

    Lanes real;
    Lanes imaginary;
  };

  explicit FourierTransform(int64_t length);

  size_t buffer_points() const { return 2 * roots_.size(); }

  // Transforms the first `length` points of the buffer, and returns where in it the result lies.
  Point* Forward(Point* buffer) const;

 private:
  Point* RunPasses(Point* data, Point* spare) const;

  int64_t length_;
  std::vector<int> radices_;
  std::vector<std::complex<double>> roots_;  // Of unity, for the size that the passes transform.

  // Only for a length with a large prime factor.
  std::vector<std::complex<double>> chirp_;
  std::vector<std::complex<double>> chirp_spectrum_;
};

}  // namespace ortolan::cpu
