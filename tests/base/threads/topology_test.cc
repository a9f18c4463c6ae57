#include "base/threads/topology.h"

#include "base/os/threads.h"
#include "support/harness.h"
#include "support/temporary_folder.h"

namespace ortolan::test {
namespace {

// A made-up /sys and /proc, for the CPUs that this process may use.
class Machines : public testing::Test {
 protected:
  void WriteAbout(int cpu, const std::string& file, const std::string& text) const {
    root.Write(Message("sys/devices/system/cpu/cpu", cpu, "/", file), text);
  }
  int Threads() const { return DefaultThreadCount(root.path()).count; }

  const TemporaryFolder root;
  const std::vector<int> cpus = os::AllowedCpus();
  const int count = static_cast<int>(cpus.size());
};

TEST_F(Machines, CountHardwareThreadsOfOneCoreOnce) {
  for (const int cpu : cpus) WriteAbout(cpu, "topology/thread_siblings_list", "0-1023\n");
  EXPECT_EQ(Threads(), 1);
}

TEST_F(Machines, KeepWithinTheQuotaOfAnyEnclosingCgroup) {
  EXPECT_EQ(Threads(), count);

  root.Write("proc/self/cgroup", "0::/pod/container\n");
  root.Write("sys/fs/cgroup/pod/container/cpu.max", "max 100000\n");
  EXPECT_EQ(Threads(), count);

  root.Write("sys/fs/cgroup/pod/cpu.max", "50000 100000\n");
  EXPECT_EQ(Threads(), 1);
}

TEST_F(Machines, SeeAQuotaOfTheFirstVersionBelowTheRoot) {
  root.Write("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/pod/container\n0::/\n");
  const auto set_quota = [&](const std::string& group, const std::string& quota) {
    root.Write("sys/fs/cgroup/cpu" + group + "/cpu.cfs_quota_us", quota);
    root.Write("sys/fs/cgroup/cpu" + group + "/cpu.cfs_period_us", "100000\n");
  };
  set_quota("", "-1\n");
  set_quota("/other", "50000\n");
  EXPECT_EQ(Threads(), count);

  set_quota("/pod", "50000\n");
  EXPECT_EQ(Threads(), 1);
}

TEST_F(Machines, PreferBigCores) {
  for (const int cpu : cpus) WriteAbout(cpu, "cpu_capacity", "1024\n");
  EXPECT_TRUE(DefaultSeating(count, root.path()).cpus.empty());
  if (count == 1) GTEST_SKIP() << "one CPU cannot be both big and little";

  WriteAbout(cpus[0], "cpu_capacity", "512\n");
  EXPECT_EQ(Threads(), count - 1);

  const Seating all = DefaultSeating(count, root.path());
  EXPECT_EQ(all.little_count, 1);
  EXPECT_EQ(all.little_speed, 0.5);
  EXPECT_EQ(all.cpus.back(), std::vector({cpus[0]}));

  WriteAbout(cpus[0], "cpu_capacity", "1024\n");
  root.Write("sys/devices/cpu_atom/cpus", Message(cpus.back(), "\n"));
  EXPECT_EQ(DefaultSeating(count, root.path()).cpus.back(), std::vector({cpus.back()}));
}

TEST(Affinities, CountFromOne) {
  EXPECT_EQ(ParseSeating("1,3;5-7").cpus, (std::vector<std::vector<int>>{{0, 2}, {4, 5, 6}}));
  for (const char* text : {"0", "1;", "2-1", "1-2-3", "a", "1-999999999"}) {
    EXPECT_TRUE(FailsWith("the first CPU is 1", [&] { ParseSeating(text); })) << text;
  }
}

}  // namespace
}  // namespace ortolan::test
