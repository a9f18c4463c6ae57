#include <thread>

#include "base/error.h"
#include "base/threads/thread_count.h"
#include "base/threads/thread_pool.h"
#include "support/harness.h"
#include "support/temporary_folder.h"

namespace ortolan::test {
namespace {

// Runs rounds of every size, and counts the tasks that did not run exactly once.
int MissedTasks(ThreadPool& pool) {
  int missed = 0;
  for (size_t tasks = 0; tasks < 200; ++tasks) {
    std::vector<int> runs(tasks);
    pool.Run(tasks, [&](size_t task, int) { ++runs[task]; });
    missed += static_cast<int>(tasks - std::ranges::count(runs, 1));
  }
  return missed;
}

TEST(ThreadPool, RunsEachTaskOnce) {
  for (const bool spin : {false, true}) {
    for (const int threads : {1, 2, 5}) {
      ThreadPool pool(threads, spin);
      EXPECT_EQ(MissedTasks(pool), 0);
    }
  }
}

TEST(ThreadPool, RunsTasksAtTheSameTimeOnDifferentWorkers) {
  ThreadPool pool(3, false);
  std::atomic<int> arrived = 0;
  std::vector<int> workers(3);
  pool.Run(3, [&](size_t task, int worker) {
    workers[task] = worker;
    for (++arrived; arrived < 3;) std::this_thread::yield();
  });
  std::ranges::sort(workers);
  EXPECT_EQ(workers, std::vector({0, 1, 2}));
}

TEST(ThreadPool, LetsOthersTakeOverTheShareOfASlowWorker) {
  constexpr int kTasks = 64;
  ThreadPool pool(2, false);
  std::atomic<int> done = 0;
  std::atomic<int> done_by_caller = 0;
  pool.Run(kTasks, [&](size_t, int worker) {
    // The caller's first task lasts until nothing else is left.
    if (worker == 0 && done_by_caller++ == 0) {
      while (done < kTasks - 1) std::this_thread::yield();
    }
    ++done;
  });
  EXPECT_LE(done_by_caller, 1);
}

TEST(ThreadPool, RethrowsATasksErrorAndGoesOn) {
  ThreadPool pool(2);
  EXPECT_TRUE(FailsWith("task 7", [&] {
    pool.Run(16, [](size_t task, int) {
      if (task == 7) Fail("task ", task);
    });
  }));
  EXPECT_EQ(MissedTasks(pool), 0);
}

TEST(ThreadPool, ServesSeveralCallersAndNestedCalls) {
  ThreadPool pool(2);
  std::thread other([&] { EXPECT_EQ(MissedTasks(pool), 0); });
  pool.Run(2, [&](size_t, int) { EXPECT_EQ(MissedTasks(pool), 0); });
  other.join();
}

TEST(DefaultThreadCount, CountsHardwareThreadsOfOneCoreOnce) {
  const TemporaryFolder root;
  cpu_set_t mask;
  ASSERT_EQ(sched_getaffinity(0, sizeof(mask), &mask), 0);
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &mask)) continue;
    root.Write(Message("sys/devices/system/cpu/cpu", cpu, "/topology/thread_siblings_list"),
               "0-1023\n");
  }
  EXPECT_EQ(DefaultThreadCount(root.path()).count, 1);
}

TEST(DefaultThreadCount, KeepsWithinTheQuotaOfAnyEnclosingCgroup) {
  const TemporaryFolder root;
  cpu_set_t mask;
  ASSERT_EQ(sched_getaffinity(0, sizeof(mask), &mask), 0);
  EXPECT_EQ(DefaultThreadCount(root.path()).count, CPU_COUNT(&mask));

  root.Write("proc/self/cgroup", "0::/pod/container\n");
  root.Write("sys/fs/cgroup/pod/container/cpu.max", "max 100000\n");
  EXPECT_EQ(DefaultThreadCount(root.path()).count, CPU_COUNT(&mask));

  root.Write("sys/fs/cgroup/pod/cpu.max", "50000 100000\n");
  EXPECT_EQ(DefaultThreadCount(root.path()).count, 1);
}

}  // namespace
}  // namespace ortolan::test
