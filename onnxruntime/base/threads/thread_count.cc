#include "base/threads/thread_count.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <set>

#include "base/message.h"
#include "base/os/files.h"
#include "base/os/threads.h"

namespace ortolan {
namespace {

using os::ReadSmallFile;

// Hardware threads of one core share its vector units, so a second one adds nothing.
int CoresInAffinityMask(const std::string& root) {
  std::set<std::string> cores;
  for (const int cpu : os::AllowedCpus()) {
    const std::string siblings = ReadSmallFile(
        Message(root, "/sys/devices/system/cpu/cpu", cpu, "/topology/thread_siblings_list"));
    cores.insert(siblings.empty() ? Message(cpu) : siblings);
  }
  return static_cast<int>(cores.size());
}

// The cores that "<quota> <period>" pays for. "max" and -1 mean no limit.
double ParseQuota(const std::string& text) {
  char* rest = nullptr;
  const double quota = std::strtod(text.c_str(), &rest);
  const double period = std::strtod(rest, nullptr);
  return quota > 0 && period > 0 ? quota / period : INFINITY;
}

double CgroupQuota(const std::string& root) {
  const std::string mount = root + "/sys/fs/cgroup";
  double quota = ParseQuota(ReadSmallFile(mount + "/cpu/cpu.cfs_quota_us") + " " +
                            ReadSmallFile(mount + "/cpu/cpu.cfs_period_us"));

  // In version 2, the process's own group and each one above it may set a limit.
  const std::string groups = "\n" + ReadSmallFile(root + "/proc/self/cgroup");
  const size_t line = groups.find("\n0::/");
  std::string path = line == std::string::npos ? "" : groups.substr(line + 4);
  path = path.substr(0, path.find('\n'));
  while (true) {
    quota = std::min(quota, ParseQuota(ReadSmallFile(Message(mount, path, "/cpu.max"))));
    if (path.empty()) return quota;
    path.resize(path.rfind('/'));
  }
}

}  // namespace

ThreadCount DefaultThreadCount(const std::string& root) {
  const int cores = CoresInAffinityMask(root);
  const double quota = CgroupQuota(root);
  if (std::ceil(quota) < cores) {
    return {static_cast<int>(std::ceil(quota)), Message("the cgroup's quota is ", quota, " CPUs")};
  }
  return {cores, "one for each physical core in the affinity mask"};
}

}  // namespace ortolan
