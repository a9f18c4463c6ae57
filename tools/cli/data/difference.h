// Whether a value is close enough to the one that was expected, and if not, where it differs.

#ifndef ORTOLAN_CLI_DATA_DIFFERENCE_H_
#define ORTOLAN_CLI_DATA_DIFFERENCE_H_

#include <optional>
#include <string>
#include <vector>

#include "cli/data/array.h"

namespace ortolan::cli {

// Types, shapes, integers, strings, NaNs and infinities must always be the same.
struct Tolerance {
  // Each finite number may be off by atol + rtol * |expected|.
  double rtol = 1e-3;
  double atol = 1e-7;

  // If set, it replaces that rule: |actual - expected| / |expected|, in the L2 norm of a whole
  // output. Real networks need it, since their outputs near zero have large relative errors.
  std::optional<double> relative_l2;
};

struct Difference {
  // Empty if the values agree.
  std::string problem;

  double relative_l2 = 0;

  // Keeps the first problem and the largest error.
  void Include(const Difference& other);
};

Difference Compare(const Datum& actual, const Datum& expected, const Tolerance& tolerance);

// Compares outputs by name. Every expected one must be among the actual ones.
Difference Compare(const std::vector<NamedDatum>& actual, const std::vector<NamedDatum>& expected,
                   const Tolerance& tolerance);

}  // namespace ortolan::cli

#endif  // ORTOLAN_CLI_DATA_DIFFERENCE_H_
