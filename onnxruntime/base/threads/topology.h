// How many threads this process can keep busy, and on which cores. `root` stands before the paths
// under /sys and /proc, which may be missing.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ortolan {

struct ThreadCount {
  int count = 1;
  std::string reason;
};

// One thread for each physical core in the affinity mask, and no more than the CPU quota of the
// process's control group pays for. Little cores count only if they outweigh the big ones.
ThreadCount DefaultThreadCount(const std::string& root = "");

// Where the threads of a pool run, apart from the caller.
struct Seating {
  std::vector<std::vector<int>> cpus;  // For each of them, or empty to leave it to the system.

  // The last so many are on little cores, whose speed is this fraction of a big one's.
  int little_count = 0;
  double little_speed = 1;
};

// Big cores first. Nothing is chosen where all cores are alike.
Seating DefaultSeating(int thread_count, const std::string& root = "");

// ONNX Runtime's form, such as "1,2;3-4": a list for each thread, in which the first CPU is 1.
Seating ParseSeating(std::string_view text);

}  // namespace ortolan
