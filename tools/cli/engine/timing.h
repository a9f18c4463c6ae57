// Timing runs, and the statistics of those times.

#ifndef ORTOLAN_CLI_ENGINE_TIMING_H_
#define ORTOLAN_CLI_ENGINE_TIMING_H_

#include <cstddef>
#include <vector>

#include "cli/engine/model.h"

namespace ortolan::cli {

// Measurements, such as seconds for each run.
struct Samples {
  std::vector<double> values;

  double Sum() const;
  double Mean() const { return Sum() / static_cast<double>(values.size()); }

  // By nearest rank: 0 gives the least, 50 the median and 100 the greatest.
  double Percentile(double percent) const;
  double Median() const { return Percentile(50); }
};

double TimeOnce(Call& call);

// Makes the calls in turn, over and over, until `seconds` have passed and each has run.
Samples TimeFor(std::vector<Call>& calls, double seconds);

struct RaceResult {
  std::vector<Samples> times;  // Of each contender.
  Samples ratios;              // For each round, the last contender's time over the first's.
};

// Contenders take turns in short bursts, until the first has run for `seconds`.
RaceResult Race(const std::vector<std::vector<Call>*>& contenders, double seconds);

}  // namespace ortolan::cli

#endif  // ORTOLAN_CLI_ENGINE_TIMING_H_
