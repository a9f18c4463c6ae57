#include "base/os/threads.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <climits>
#include <numeric>

namespace ortolan::os {

int ProcessId() { return getpid(); }

int ThreadId() { return static_cast<int>(syscall(SYS_gettid)); }

std::optional<Thread> StartThread(void* (*body)(void*), void* argument) {
  pthread_t thread{};
  if (pthread_create(&thread, nullptr, body, argument) != 0) return std::nullopt;
  return std::bit_cast<Thread>(thread);
}

void Join(Thread thread) { pthread_join(std::bit_cast<pthread_t>(thread), nullptr); }

Thread ThisThread() { return std::bit_cast<Thread>(pthread_self()); }

void NameThisThread(const char* name) { pthread_setname_np(pthread_self(), name); }

void Wait(const std::atomic<uint32_t>& word, uint32_t seen) {
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, seen, nullptr, nullptr, 0);
}

void WakeAll(std::atomic<uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
}

void Yield() { sched_yield(); }

std::vector<int> AllowedCpus() {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof(mask), &mask) != 0) {
    std::vector<int> online(std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L));
    std::iota(online.begin(), online.end(), 0);
    return online;
  }

  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) cpus.push_back(cpu);
  }
  return cpus;
}

void Confine(Thread thread, const std::vector<int>& cpus) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  for (const int cpu : cpus) {
    if (cpu < CPU_SETSIZE) CPU_SET(cpu, &mask);
  }
  pthread_setaffinity_np(std::bit_cast<pthread_t>(thread), sizeof(mask), &mask);
}

}  // namespace ortolan::os
