#include "base/shape.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/error.h"

namespace ortolan {
namespace {

constexpr uint64_t kPrime = (uint64_t{1} << 61) - 1;

// A residue this near to zero is taken for a number. A true expression lands there once in 2^36.
constexpr uint64_t kLargestRecoveredNumber = 1 << 24;

uint64_t Reduce(uint64_t x) {
  x = (x & kPrime) + (x >> 61);
  return x >= kPrime ? x - kPrime : x;
}

// In 31-bit halves, since 32-bit targets have no 128-bit product. 2^61 is 1 in this field.
uint64_t Multiply(uint64_t a, uint64_t b) {
  constexpr uint64_t kLow31 = (uint64_t{1} << 31) - 1;
  const uint64_t high = (a >> 31) * (b >> 31);
  const uint64_t middle = (a >> 31) * (b & kLow31) + (a & kLow31) * (b >> 31);
  const uint64_t low = (a & kLow31) * (b & kLow31);
  return Reduce(2 * high + (middle >> 30) + ((middle & (kLow31 >> 1)) << 31) + low);
}

// By Fermat's little theorem.
uint64_t Invert(uint64_t base) {
  uint64_t result = 1;
  for (uint64_t exponent = kPrime - 2; exponent != 0; exponent >>= 1) {
    if (exponent & 1) result = Multiply(result, base);
    base = Multiply(base, base);
  }
  return result;
}

// The SplitMix64 generator's output function.
uint64_t Scramble(uint64_t x) {
  x += 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

// An opaque result that does not depend on the order of the arguments.
Dim Symmetric(char operation, Dim a, Dim b) {
  if (std::pair(a.known(), a.value()) > std::pair(b.known(), b.value())) std::swap(a, b);
  return Dim::Opaque(operation, a, b);
}

[[noreturn]] void FailOnOverflow(Dim a, const char* operation, Dim b) {
  Fail("the size ", a, operation, b, " overflows");
}

}  // namespace

Dim Dim::Unknown() {
  static constinit std::atomic<uint64_t> count{0};
  return Opaque('?', static_cast<int64_t>(count.fetch_add(1, std::memory_order_relaxed)), 0);
}

Dim Dim::Opaque(char operation, Dim a, Dim b) {
  return FromResidue(Reduce(Scramble(Scramble(Scramble(operation) + a.value_) + b.value_)));
}

Dim Dim::FromResidue(uint64_t residue) {
  if (residue <= kLargestRecoveredNumber) return static_cast<int64_t>(residue);
  if (kPrime - residue <= kLargestRecoveredNumber) return -static_cast<int64_t>(kPrime - residue);

  Dim dim(static_cast<int64_t>(residue));
  dim.known_ = false;
  return dim;
}

uint64_t Dim::residue() const {
  const auto bits = static_cast<uint64_t>(value_);
  return value_ >= 0 ? Reduce(bits) : Reduce(kPrime - Reduce(-bits));
}

Dim operator+(Dim a, Dim b) {
  if (!a.known_ || !b.known_) return Dim::FromResidue(Reduce(a.residue() + b.residue()));
  int64_t sum = 0;
  if (__builtin_add_overflow(a.value_, b.value_, &sum)) FailOnOverflow(a, " + ", b);
  return sum;
}

Dim operator-(Dim a, Dim b) {
  if (!a.known_ || !b.known_) return Dim::FromResidue(Reduce(a.residue() + kPrime - b.residue()));
  int64_t difference = 0;
  if (__builtin_sub_overflow(a.value_, b.value_, &difference)) FailOnOverflow(a, " - ", b);
  return difference;
}

Dim operator*(Dim a, Dim b) {
  if (!a.known_ || !b.known_) return Dim::FromResidue(Multiply(a.residue(), b.residue()));
  int64_t product = 0;
  if (__builtin_mul_overflow(a.value_, b.value_, &product)) FailOnOverflow(a, " * ", b);
  return product;
}

Dim DivideExactly(Dim a, Dim b) {
  if (b == 0 || (a.known_ && b.known_)) return FloorDivide(a, b);
  return Dim::FromResidue(Multiply(a.residue(), Invert(b.residue())));
}

Dim FloorDivide(Dim a, Dim b) {
  if (b == 0) Fail("the size ", a, " is divided by zero");
  if (b == 1 || b == -1) return a * b;
  if (!a.known() || !b.known()) return Dim::Opaque('/', a, b);

  const bool rounded_up = a.value() % b.value() != 0 && (a.value() < 0) != (b.value() < 0);
  return a.value() / b.value() - (rounded_up ? 1 : 0);
}

// For a positive divisor this takes the form of a window count, (n - k) / s + 1, so that the two
// compare equal.
Dim CeilDivide(Dim a, Dim b) {
  if (b.known() && b.value() > 0) return FloorDivide(a - 1, b) + 1;
  return 0 - FloorDivide(0 - a, b);
}

Dim Min(Dim a, Dim b) {
  if (a.known() && b.known()) return std::min(a.value(), b.value());
  return a == b ? a : Symmetric('<', a, b);
}

Dim Max(Dim a, Dim b) {
  if (a.known() && b.known()) return std::max(a.value(), b.value());
  return a == b ? a : Symmetric('>', a, b);
}

std::string ToString(Dim dim) { return dim.known() ? std::to_string(dim.value()) : "?"; }

Shape ToShape(std::span<const int64_t> extents) { return Shape(extents.begin(), extents.end()); }

Shape UnknownShape(size_t rank) {
  if (rank > kMaxRank) Fail("rank ", rank, " is above the limit of ", kMaxRank);
  Shape shape(rank);
  std::generate(shape.begin(), shape.end(), Dim::Unknown);
  return shape;
}

std::optional<Extents> ToExtents(const Shape& shape) {
  Extents extents(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (!shape[axis].known()) return std::nullopt;
    extents[axis] = shape[axis].value();
  }
  return extents;
}

Dim ElementCount(const Shape& shape) { return ElementCount(shape, 0, shape.size()); }

Dim ElementCount(const Shape& shape, size_t first, size_t end) {
  Dim count = 1;
  for (size_t axis = first; axis < end; ++axis) count = count * shape[axis];
  return count;
}

Dim Unify(Dim a, Dim b, std::string_view what) {
  if (Differ(a, b)) Fail(what, " must be equal, and are ", a, " and ", b);
  return b.known() ? b : a;
}

Shape Broadcast(const Shape& a, const Shape& b) {
  const bool a_is_longer = a.size() >= b.size();
  Shape result = a_is_longer ? a : b;
  const Shape& shorter = a_is_longer ? b : a;

  for (size_t axis = 0; axis < shorter.size(); ++axis) {
    Dim& merged = result[result.size() - shorter.size() + axis];
    const Dim other = shorter[axis];
    if (other == 1 || other == merged) continue;

    if (merged != 1 && Differ(merged, other)) Fail("shapes ", a, " and ", b, " do not broadcast");
    if (merged == 1 || other.known()) {
      merged = other;
    } else if (!merged.known()) {
      merged = Symmetric('b', merged, other);
    }
  }
  return result;
}

bool BroadcastsTo(const Shape& shape, const Shape& target) {
  return shape.size() <= target.size() &&
         std::equal(shape.rbegin(), shape.rend(), target.rbegin(),
                    [](Dim dim, Dim target_dim) { return dim == 1 || dim == target_dim; });
}

}  // namespace ortolan
