#include "base/threads/thread_pool.h"

#include <numeric>
#include <random>
#include <thread>

#include "base/error.h"
#include "base/os/files.h"
#include "support/harness.h"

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

TEST(ThreadPool, SharesItsWorkersAmongCallers) {
  ThreadPool pool(4, false);
  std::atomic<int> arrived = 0;
  const auto meet = [&] {
    pool.Run(2, [&](size_t, int) {
      for (++arrived; arrived < 4;) std::this_thread::yield();
    });
  };
  std::thread other(meet);
  meet();
  other.join();
  EXPECT_EQ(arrived, 4);
}

TEST(ThreadPool, ReachesEveryWorkerOfAWideJob) {
  constexpr int kThreads = 80;
  ThreadPool pool(kThreads, false);
  std::atomic<int> arrived = 0;
  pool.Run(kThreads, [&](size_t, int) {
    for (++arrived; arrived < kThreads;) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  });
  EXPECT_EQ(arrived, kThreads);
}

// Plain memory is shared on purpose: the thread sanitizer then checks the order of the protocol.
TEST(ThreadPool, KeepsItsPromisesWithSixtyFourThreadsAndTwentyCallers) {
  constexpr int kThreads = 64;
  for (const int little : {0, 24}) {
    ThreadPool pool(kThreads, /*spin=*/little > 0, {}, {{}, little, 0.4});
    const auto call = [&](int seed) {
      std::minstd_rand random(seed);
      for (int round = 1; round <= 40; ++round) {
        std::vector<int> runs(random() % 300, round);
        std::vector<size_t> by_worker(kThreads);
        pool.Run(runs.size(), [&](size_t task, int worker) {
          ++runs[task];
          ++by_worker[worker];
          if (task % 16 == 0) std::this_thread::yield();
        });
        EXPECT_EQ(std::ranges::count(runs, round + 1), runs.size());
        EXPECT_EQ(std::reduce(by_worker.begin(), by_worker.end()), runs.size());
      }
    };

    std::vector<std::thread> callers;
    for (int seed = 1; seed <= 20; ++seed) callers.emplace_back(call, seed);
    for (std::thread& caller : callers) caller.join();
  }
}

TEST(ThreadPool, GivesALittleCoreOnlyWhatItFinishesInTime) {
  ThreadPool pool(3, false, {}, {.cpus = {}, .little_count = 1, .little_speed = 0.4});
  for (const auto& [tasks, most] : {std::pair(5, 0), std::pair(25, 4)}) {
    std::atomic<int> by_little = 0;
    pool.Run(tasks, [&](size_t, int worker) {
      if (worker == 2) {
        ++by_little;
      } else {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
    });
    EXPECT_LE(by_little, most);
  }
}

// That is what lets a worker finish on the core of a caller of real-time priority.
TEST(ThreadPool, HasItsCallerSleepThroughALongLastTask) {
  ThreadPool pool(2);
  const std::string status = Message("/proc/self/task/", os::ThreadId(), "/status");
  std::atomic<bool> has_begun = false;
  std::atomic<bool> caller_is_done = false;
  pool.Run(2, [&](size_t, int worker) {
    if (worker == 0) {
      while (!has_begun) std::this_thread::yield();
      caller_is_done = true;
      return;
    }
    has_begun = true;
    while (!caller_is_done || os::ReadSmallFile(status).find("(sleeping)") == std::string::npos) {
      std::this_thread::yield();
    }
  });
  EXPECT_TRUE(caller_is_done);
}

}  // namespace
}  // namespace ortolan::test
