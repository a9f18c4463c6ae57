// Stockham's self-sorting passes, one for each factor of the length. A length with a large prime
// factor becomes a convolution of a convenient length, by Bluestein's method.
#include "cpu/signal/fourier.h"

#include <algorithm>
#include <bit>
#include <numbers>

namespace ortolan::cpu {
namespace {

using Point = FourierTransform::Point;
using Complex = std::complex<double>;

// A pass costs in proportion to its radix. Near here it costs as much as Bluestein's detour.
constexpr int kLargestRadix = 61;

Point operator+(Point a, Point b) { return {a.real + b.real, a.imaginary + b.imaginary}; }
Point operator-(Point a, Point b) { return {a.real - b.real, a.imaginary - b.imaginary}; }
Point operator*(Point a, double b) { return {a.real * b, a.imaginary * b}; }

Point operator*(Point a, Complex b) {
  return {a.real * b.real() - a.imaginary * b.imag(), a.real * b.imag() + a.imaginary * b.real()};
}

Point TimesI(Point a) { return {-a.imaginary, a.real}; }
Point Conjugate(Point a) { return {a.real, -a.imaginary}; }

Complex RootOfUnity(int64_t power, int64_t order) {
  return std::polar(1.0, -2 * std::numbers::pi * power / order);
}

// Empty if a factor is too large.
std::vector<int> Radices(int64_t length) {
  std::vector<int> radices;
  for (; length % 4 == 0; length /= 4) radices.push_back(4);
  for (int radix = 2; radix <= kLargestRadix; ++radix) {
    for (; length % radix == 0; length /= radix) radices.push_back(radix);
  }
  return length == 1 ? radices : std::vector<int>();
}

// The transform of x[0], x[step], ... for one radix, whose roots of unity lie `step` apart too.
[[gnu::always_inline]] inline void Butterfly(int radix, const Point* x, const Complex* roots,
                                             size_t step, Point* y) {
  if (radix == 2) {
    y[0] = x[0] + x[step];
    y[1] = x[0] - x[step];
    return;
  }
  if (radix == 4) {
    const Point turned = TimesI(x[step] - x[3 * step]);
    y[0] = (x[0] + x[2 * step]) + (x[step] + x[3 * step]);
    y[1] = (x[0] - x[2 * step]) - turned;
    y[2] = (x[0] + x[2 * step]) - (x[step] + x[3 * step]);
    y[3] = (x[0] - x[2 * step]) + turned;
    return;
  }

  // For an odd radix, outputs k and radix - k share their cosine and sine parts.
  y[0] = x[0];
#pragma GCC unroll 2
  for (int k = 1; k <= radix / 2; ++k) {
    y[0] = y[0] + (x[k * step] + x[(radix - k) * step]);

    Point cosines = x[0];
    Point sines = {};
    int power = 0;
#pragma GCC unroll 2
    for (int j = 1; j <= radix / 2; ++j) {
      power += power + k < radix ? k : k - radix;
      cosines = cosines + (x[j * step] + x[(radix - j) * step]) * roots[power * step].real();
      sines = sines + (x[j * step] - x[(radix - j) * step]) * roots[power * step].imag();
    }
    y[k] = cosines + TimesI(sines);
    y[radix - k] = cosines - TimesI(sines);
  }
}

// `done` is the product of the radices of the passes before. kRadix is 0 where it is not fixed.
template <int kRadix>
void Pass(int any_radix, const std::vector<Complex>& roots, size_t done, const Point* input,
          Point* output) {
  const int radix = kRadix > 0 ? kRadix : any_radix;
  const size_t step = roots.size() / radix;

  for (size_t group = 0; group < step; group += done) {
    for (size_t i = 0; i < done; ++i) {
      Point y[kRadix > 0 ? kRadix : kLargestRadix];
      Butterfly(radix, input + group + i, roots.data(), step, y);

      Point* target = output + group * radix + i;
      target[0] = y[0];
#pragma GCC unroll 4
      for (int k = 1; k < radix; ++k) target[k * done] = y[k] * roots[k * group];
    }
  }
}

}  // namespace

FourierTransform::FourierTransform(int64_t length) : length_(length), radices_(Radices(length)) {
  int64_t size = length;
  if (radices_.empty() && length > 1) {
    size = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(2 * length - 1)));
    radices_ = Radices(size);
  }
  roots_.resize(size);
  for (int64_t power = 0; power < size; ++power) roots_[power] = RootOfUnity(power, size);
  if (size == length) return;

  // jk = (j^2 + k^2 - (k - j)^2) / 2, so the transform is a convolution between two chirps.
  std::vector<Point> buffer(buffer_points());
  for (int64_t k = 0, square = 0; k < length; square = (square + 2 * k + 1) % (2 * length), ++k) {
    chirp_.push_back(RootOfUnity(square, 2 * length));
    buffer[k].real[0] = chirp_[k].real() / size;
    buffer[k].imaginary[0] = -chirp_[k].imag() / size;
    buffer[(size - k) % size] = buffer[k];
  }
  const Point* spectrum = RunPasses(buffer.data(), buffer.data() + size);
  for (int64_t k = 0; k < size; ++k) {
    chirp_spectrum_.emplace_back(spectrum[k].real[0], spectrum[k].imaginary[0]);
  }
}

Point* FourierTransform::RunPasses(Point* data, Point* spare) const {
  constexpr decltype(&Pass<0>) kFixed[] = {Pass<2>, Pass<3>, Pass<4>, Pass<5>};

  size_t done = 1;
  for (const int radix : radices_) {
    (radix <= 5 ? kFixed[radix - 2] : Pass<0>)(radix, roots_, done, data, spare);
    std::swap(data, spare);
    done *= radix;
  }
  return data;
}

Point* FourierTransform::Forward(Point* buffer) const {
  const int64_t size = std::ssize(roots_);
  if (chirp_.empty()) return RunPasses(buffer, buffer + size);

  for (int64_t k = 0; k < length_; ++k) buffer[k] = buffer[k] * chirp_[k];
  std::fill(buffer + length_, buffer + size, Point{});
  const Point* spectrum = RunPasses(buffer, buffer + size);

  // The inverse is the forward transform between two conjugations.
  for (int64_t k = 0; k < size; ++k) buffer[k] = Conjugate(spectrum[k] * chirp_spectrum_[k]);
  Point* result = RunPasses(buffer, buffer + size);
  for (int64_t k = 0; k < length_; ++k) result[k] = Conjugate(result[k]) * chirp_[k];
  return result;
}

}  // namespace ortolan::cpu
