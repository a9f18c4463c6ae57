// How many threads this process can keep busy.
#pragma once

#include <string>

namespace ortolan {

struct ThreadCount {
  int count = 1;
  std::string reason;
};

// One thread for each physical core in the affinity mask, and no more than the CPU quota of the
// process's control group pays for. `root` stands before the paths under /sys and /proc, which may
// be missing.
ThreadCount DefaultThreadCount(const std::string& root = "");

}  // namespace ortolan
