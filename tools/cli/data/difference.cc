#include "cli/data/difference.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "cli/support/text.h"

namespace ortolan::cli {
namespace {

// The coordinates of the element that holds a scalar.
Shape CoordinatesOf(const Array& array, size_t scalar) {
  Shape coordinates(array.shape().size());
  size_t rest = scalar / array.element().scalars();
  for (size_t axis = coordinates.size(); axis-- > 0;) {
    coordinates[axis] = static_cast<int64_t>(rest % array.shape()[axis]);
    rest /= array.shape()[axis];
  }
  return coordinates;
}

// Walks two values together, adding up their distance over all the tensors within them.
class Comparison {
 public:
  explicit Comparison(const Tolerance& tolerance) : tolerance_(tolerance) {}

  // Returns the first problem, or nothing.
  std::string Visit(const Datum& actual, const Datum& expected) {
    if (actual.Signature() != expected.Signature()) {
      return absl::StrCat("expected ", expected.Signature(), ", found ", actual.Signature());
    }
    if (expected.kind == Datum::Kind::kTensor) return Visit(actual.tensor, expected.tensor);

    for (size_t i = 0; i < expected.items.size(); ++i) {
      const std::string problem = Visit(actual.items[i], expected.items[i]);
      if (problem.empty()) continue;
      if (expected.kind == Datum::Kind::kMap) return (i == 0 ? "keys: " : "values: ") + problem;
      return absl::StrCat("item ", i, ": ", problem);
    }
    return "";
  }

  double relative_l2() const { return distance_ == 0 ? 0 : std::sqrt(distance_ / size_); }

 private:
  std::string Visit(const Array& actual, const Array& expected) {
    size_t wrong = 0;
    size_t first = 0;
    for (size_t i = 0; i < expected.size(); ++i) {
      if (!Agree(actual, expected, i) && wrong++ == 0) first = i;
    }
    if (wrong == 0) return "";

    return absl::StrCat(FormatCount(wrong), " of ", Plural(expected.size(), "value"), " wrong; at ",
                        FormatShape(CoordinatesOf(expected, first)), " expected ",
                        expected.Text(first), ", found ", actual.Text(first));
  }

  bool Agree(const Array& actual, const Array& expected, size_t index) {
    if (expected.type() == kString) return actual.strings()[index] == expected.strings()[index];
    if (!expected.element().is_floating()) return actual.Bits(index) == expected.Bits(index);

    const double found = actual.Number(index);
    const double wanted = expected.Number(index);
    if (!std::isfinite(found) || !std::isfinite(wanted)) {
      return found == wanted || (std::isnan(found) && std::isnan(wanted));
    }

    const double error = std::abs(found - wanted);
    distance_ += error * error;
    size_ += wanted * wanted;
    return tolerance_.relative_l2 || error <= tolerance_.atol + tolerance_.rtol * std::abs(wanted);
  }

  const Tolerance& tolerance_;

  // Squared L2 norms, of the difference and of the expected value.
  double distance_ = 0;
  double size_ = 0;
};

}  // namespace

void Difference::Include(const Difference& other) {
  if (problem.empty()) problem = other.problem;
  relative_l2 = std::max(relative_l2, other.relative_l2);
}

Difference Compare(const Datum& actual, const Datum& expected, const Tolerance& tolerance) {
  Comparison comparison(tolerance);
  Difference difference{.problem = comparison.Visit(actual, expected)};
  difference.relative_l2 = comparison.relative_l2();

  const bool too_far = tolerance.relative_l2 && !(difference.relative_l2 <= *tolerance.relative_l2);
  if (difference.problem.empty() && too_far) {
    difference.problem = absl::StrFormat("relative L2 error %.2g is above %g",
                                         difference.relative_l2, *tolerance.relative_l2);
  }
  return difference;
}

Difference Compare(const std::vector<NamedDatum>& actual, const std::vector<NamedDatum>& expected,
                   const Tolerance& tolerance) {
  Difference total;
  for (const auto& [name, wanted] : expected) {
    const auto found = std::ranges::find(actual, name, &NamedDatum::name);
    Difference difference = found == actual.end() ? Difference{.problem = "it is missing"}
                                                  : Compare(found->datum, wanted, tolerance);
    if (!difference.problem.empty()) {
      difference.problem = absl::StrCat("output ", Quote(name), ": ", difference.problem);
    }
    total.Include(difference);
  }
  return total;
}

}  // namespace ortolan::cli
