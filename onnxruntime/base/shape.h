// Shapes whose dimensions may be unknown. One shape rule, written in ordinary arithmetic on Dim,
// serves both the load, where it proves facts, and the bind, where every dimension is a number.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "base/extents.h"

namespace ortolan {

// An integer, or an expression in unknown integers.
//
// An expression is not stored. Each unknown stands for a pseudo-random element of the field of
// 2^61 - 1 elements, and a Dim holds what the expression evaluates to there. Equal polynomials,
// such as (a + 2) * b and a * b + 2 * b, evaluate alike however they were built, and unequal ones
// collide with a chance near 2^-60. An expression whose unknowns cancel becomes a number again.
class Dim {
 public:
  constexpr Dim(int64_t number = 0) : value_(number) {}

  // A new unknown, equal only to its copies.
  static Dim Unknown();

  // The result of an operation that the field does not model; equal arguments give equal results.
  static Dim Opaque(char operation, Dim a, Dim b);

  bool known() const { return known_; }
  int64_t value() const { return value_; }  // Meaningful only if known.

  // True if the two are certainly equal. So != means "not proved equal"; see also Differ.
  friend bool operator==(Dim a, Dim b) = default;

  // These fail if the numbers overflow.
  friend Dim operator+(Dim a, Dim b);
  friend Dim operator-(Dim a, Dim b);
  friend Dim operator*(Dim a, Dim b);

  // The quotient, where the caller knows (or a later bind will check) that nothing remains.
  friend Dim DivideExactly(Dim a, Dim b);

 private:
  static Dim FromResidue(uint64_t residue);
  uint64_t residue() const;

  int64_t value_;
  bool known_ = true;
};

// True if the two are certainly unequal: the condition on which a shape rule fails.
inline bool Differ(Dim a, Dim b) { return a.known() && b.known() && a != b; }

// These fail on a divisor of zero.
Dim FloorDivide(Dim a, Dim b);
Dim CeilDivide(Dim a, Dim b);

Dim Min(Dim a, Dim b);
Dim Max(Dim a, Dim b);

std::string ToString(Dim dim);  // An unknown reads "?".

using Shape = absl::InlinedVector<Dim, 6>;

Shape ToShape(std::span<const int64_t> extents);
Shape UnknownShape(size_t rank);
std::optional<Extents> ToExtents(const Shape& shape);  // Nothing if a dimension is unknown.

Dim ElementCount(const Shape& shape);
Dim ElementCount(const Shape& shape, size_t first, size_t end);

// Merges two dimensions that must be equal, keeping the better known. Fails, naming `what`, if they
// differ: Unify(a[1], b[0], "the inner dimensions").
Dim Unify(Dim a, Dim b, std::string_view what);

// NumPy's broadcasting. Fails if the shapes certainly do not fit.
Shape Broadcast(const Shape& a, const Shape& b);

// Whether broadcasting `shape` against `target` certainly gives `target`.
bool BroadcastsTo(const Shape& shape, const Shape& target);

}  // namespace ortolan
