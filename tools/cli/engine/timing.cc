#include "cli/engine/timing.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cli/support/process.h"

namespace ortolan::cli {

double Samples::Sum() const { return std::accumulate(values.begin(), values.end(), 0.0); }

double Samples::Percentile(double percent) const {
  const auto rank =
      static_cast<size_t>(std::ceil(percent / 100 * static_cast<double>(values.size())));
  std::vector<double> copy = values;
  const auto place = copy.begin() + (std::clamp<size_t>(rank, 1, copy.size()) - 1);
  std::ranges::nth_element(copy, place);
  return *place;
}

double TimeOnce(Call& call) {
  const double start = Now();
  call.Run();
  return Now() - start;
}

Samples TimeFor(std::vector<Call>& calls, double seconds) {
  Samples times;
  const double deadline = Now() + seconds;
  do {
    for (Call& call : calls) times.values.push_back(TimeOnce(call));
  } while (Now() < deadline);
  return times;
}

}  // namespace ortolan::cli
