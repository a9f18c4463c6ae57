#include "cli/engine/timing.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/strings/str_format.h"
#include "cli/support/process.h"
#include "cli/support/terminal.h"

namespace ortolan::cli {
namespace {

// A machine's speed drifts by tens of percent over seconds, and little over this time. So the ratio
// of a race is the median of the ratios of neighbouring bursts.
constexpr double kBurstSeconds = 0.1;
constexpr size_t kFewestRounds = 3;

}  // namespace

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

RaceResult Race(const std::vector<std::vector<Call>*>& contenders, double seconds) {
  RaceResult race = {std::vector<Samples>(contenders.size())};
  while (race.ratios.values.size() < kFewestRounds || race.times[0].Sum() < seconds) {
    ShowProgress(absl::StrFormat("timing: %.1f of %g s", race.times[0].Sum(), seconds));

    std::vector<double> typical;
    for (std::vector<Call>* calls : contenders) {
      // The other engine's workers may still be spinning, and it has had the caches.
      if (contenders.size() > 1) WaitUntilIdle();
      const double warm_up = TimeOnce(calls->back());

      // Beside a run this long, refilling the caches is nothing, so it need not be made twice.
      const bool warm_up_counts = warm_up > kBurstSeconds && calls->size() == 1;
      const Samples burst = warm_up_counts
                                ? Samples{{warm_up}}
                                : TimeFor(*calls, std::min(kBurstSeconds, seconds / kFewestRounds));
      std::ranges::copy(burst.values, std::back_inserter(race.times[typical.size()].values));

      // Calls of different shapes have no typical time, so they are judged by their mean.
      typical.push_back(calls->size() > 1 ? burst.Mean() : burst.Median());
    }
    race.ratios.values.push_back(typical.back() / typical.front());
  }
  return race;
}

}  // namespace ortolan::cli
