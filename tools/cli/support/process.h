// Work in a child process, and what a process can measure about itself.

#ifndef ORTOLAN_CLI_SUPPORT_PROCESS_H_
#define ORTOLAN_CLI_SUPPORT_PROCESS_H_

#include <cstdint>
#include <functional>

#include "cli/support/json.h"

namespace ortolan::cli {

// Calls `work` in a fork of this process and returns its result, or throws its failure. A crash,
// or running longer than `seconds` (0: no limit), becomes a failure too. Call it only while this
// process has no other threads.
Json RunInChild(const std::function<Json()>& work, unsigned seconds = 0);

// Seconds on a clock that only moves forward.
double Now();

// Returns once this process's other threads have stopped spinning, or after a second.
void WaitUntilIdle();

// The processor time of all threads so far, in seconds.
double ProcessorTime();

// The largest resident size that this process has had.
int64_t PeakResidentBytes();

}  // namespace ortolan::cli

#endif  // ORTOLAN_CLI_SUPPORT_PROCESS_H_
