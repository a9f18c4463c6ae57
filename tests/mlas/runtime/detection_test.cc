// cpuinfo looks at the machine once in a process, so this test has a program to itself.

#include <cpuinfo.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "mlas/runtime/dispatch.h"

namespace ortolan::mlas {
namespace {

int SupportedSets() { return static_cast<int>(DetectCpu().features); }

int SupportedSetsOfChild() {
  static_assert(kNeonI8mm < 256, "an exit status has eight bits");
  const pid_t child = fork();
  if (child == 0) _exit(SupportedSets());

  int status = 0;
  return waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

TEST(Detection, FindsTheSameSetsWithoutProcAndSys) {
  const int usual_sets = SupportedSetsOfChild();

  // A process that may open no file cannot read those folders.
  rlimit usual_limit = {};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &usual_limit), 0);
  const rlimit no_files = {0, usual_limit.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &no_files), 0);

  const int sets = SupportedSets();
  const size_t cache_bytes = Level2CacheBytes();
  const bool cpuinfo_works = cpuinfo_initialize();
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &usual_limit), 0);

  ASSERT_FALSE(cpuinfo_works);
  EXPECT_EQ(sets, usual_sets);
  EXPECT_EQ(cache_bytes, size_t{256} << 10);
}

}  // namespace
}  // namespace ortolan::mlas

// When its start fails, which happens at most once in a process, cpuinfo loses one of its tables.
extern "C" [[gnu::visibility("default")]] const char* __lsan_default_suppressions() {
  return "leak:cpuinfo_*_linux_init";
}
