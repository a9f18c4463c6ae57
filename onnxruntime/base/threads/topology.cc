#include "base/threads/topology.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <set>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/error.h"
#include "base/os/files.h"
#include "base/os/threads.h"

namespace ortolan {
namespace {

using os::ReadSmallFile;

// A Cortex-A55 has 0.4 to 0.5 of the capacity of the A76 beside it, and a phone's middle cores have
// more than 0.7 of its prime core's.
constexpr double kLeastBigSpeed = 0.6;

// An estimate for Intel's efficiency cores, whose vector units are half as wide.
constexpr double kAtomSpeed = 0.4;

// "0,2-4". Nothing if the text is no such list.
std::optional<std::vector<int>> ParseCpus(std::string_view text) {
  constexpr int kMostCpus = 8192;

  std::vector<int> cpus;
  for (const std::string_view item : absl::StrSplit(text, ',')) {
    const size_t dash = item.find('-');
    int first = 0;
    int last = 0;
    if (!absl::SimpleAtoi(item.substr(0, dash), &first) ||
        !absl::SimpleAtoi(item.substr(dash + 1), &last) || last < first || last > kMostCpus) {
      return std::nullopt;
    }
    while (first <= last) cpus.push_back(first++);
  }
  return cpus;
}

std::string ReadAboutCpu(const std::string& root, int cpu, std::string_view file) {
  return ReadSmallFile(Message(root, "/sys/devices/system/cpu/cpu", cpu, "/", file));
}

// Hardware threads of one core share its vector units, so a second one adds nothing.
int CountCores(const std::string& root, const std::vector<int>& cpus) {
  std::set<std::string> cores;
  for (const int cpu : cpus) {
    const std::string siblings = ReadAboutCpu(root, cpu, "topology/thread_siblings_list");
    cores.insert(siblings.empty() ? Message(cpu) : siblings);
  }
  return static_cast<int>(cores.size());
}

// Those of the affinity mask.
struct Cpus {
  explicit Cpus(const std::string& root) {
    const std::vector<int> allowed = os::AllowedCpus();
    const std::vector<int> atoms =
        ParseCpus(ReadSmallFile(root + "/sys/devices/cpu_atom/cpus")).value_or(std::vector<int>());

    std::vector<double> speeds;
    for (const int cpu : allowed) {
      const double capacity =
          atoms.empty() ? std::strtod(ReadAboutCpu(root, cpu, "cpu_capacity").c_str(), nullptr) : 0;
      speeds.push_back(std::ranges::count(atoms, cpu) > 0 ? kAtomSpeed : std::max(capacity, 1.0));
    }

    const double fastest = speeds.empty() ? 1 : std::ranges::max(speeds);
    for (size_t index = 0; index < allowed.size(); ++index) {
      const double speed = speeds[index] / fastest;
      (speed < kLeastBigSpeed ? little : big).push_back(allowed[index]);
      little_speed = std::min(little_speed, speed);
    }
  }

  std::vector<int> big;
  std::vector<int> little;
  double little_speed = 1;
};

// The cores that "<quota> <period>" pays for. "max" and -1 mean no limit.
double ParseQuota(const std::string& text) {
  char* rest = nullptr;
  const double quota = std::strtod(text.c_str(), &rest);
  const double period = std::strtod(rest, nullptr);
  return quota > 0 && period > 0 ? quota / period : INFINITY;
}

// The path in the line "<number>:<controllers>:<path>" that lists a controller. Version 2 of the
// control groups lists the empty one.
std::string GroupOf(std::string_view groups, std::string_view controller) {
  for (const std::string_view line : absl::StrSplit(groups, '\n')) {
    const std::vector<std::string_view> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() < 3 || !fields[2].starts_with('/')) continue;

    for (const std::string_view listed : absl::StrSplit(fields[1], ',')) {
      if (listed == controller) return std::string(fields[2]);
    }
  }
  return "";
}

// The process's own group and each one above it may set a limit.
double CgroupQuota(const std::string& root) {
  const std::string mount = root + "/sys/fs/cgroup";
  const std::string groups = ReadSmallFile(root + "/proc/self/cgroup");

  double quota = INFINITY;
  const auto climb = [&](std::string path, const auto& read) {
    for (; !path.empty(); path.resize(path.rfind('/'))) {
      quota = std::min(quota, ParseQuota(read(path)));
    }
    quota = std::min(quota, ParseQuota(read("")));
  };
  climb(GroupOf(groups, ""),
        [&](const std::string& path) { return ReadSmallFile(Message(mount, path, "/cpu.max")); });
  climb(GroupOf(groups, "cpu"), [&](const std::string& path) {
    return Message(ReadSmallFile(Message(mount, "/cpu", path, "/cpu.cfs_quota_us")), " ",
                   ReadSmallFile(Message(mount, "/cpu", path, "/cpu.cfs_period_us")));
  });
  return quota;
}

}  // namespace

ThreadCount DefaultThreadCount(const std::string& root) {
  const Cpus cpus(root);
  const int big = CountCores(root, cpus.big);
  const int little = CountCores(root, cpus.little);
  const bool leaves_little = little > 0 && little * cpus.little_speed <= big;
  const int cores = leaves_little ? big : big + little;

  const double quota = CgroupQuota(root);
  if (std::ceil(quota) < cores) {
    return {static_cast<int>(std::ceil(quota)), Message("the cgroup's quota is ", quota, " CPUs")};
  }
  return {cores, Message("one for each ", leaves_little ? "big" : "physical",
                         " core in the affinity mask")};
}

Seating DefaultSeating(int thread_count, const std::string& root) {
  if (thread_count <= 1) return {};
  const Cpus cpus(root);
  if (cpus.little.empty()) return {};

  Seating seating = {.cpus = std::vector(thread_count - 1, cpus.big),
                     .little_count = std::clamp(thread_count - CountCores(root, cpus.big), 0,
                                                CountCores(root, cpus.little)),
                     .little_speed = cpus.little_speed};
  std::fill_n(seating.cpus.rbegin(), seating.little_count, cpus.little);
  return seating;
}

Seating ParseSeating(std::string_view text) {
  Seating seating;
  for (const std::string_view list : absl::StrSplit(text, ';')) {
    std::optional<std::vector<int>> cpus = ParseCpus(list);
    if (!cpus || std::ranges::min(*cpus) < 1) {
      Fail(R"(thread affinities are written like "1,2;3-4", where the first CPU is 1, and not )",
           Quoted(text));
    }
    for (int& cpu : *cpus) --cpu;
    seating.cpus.push_back(*std::move(cpus));
  }
  return seating;
}

}  // namespace ortolan
