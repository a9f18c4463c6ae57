// Threads, and the ways in which they wait.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <vector>

namespace ortolan::os {

// A forked child has another, and none of its parent's threads.
int ProcessId();
int ThreadId();

enum class Thread : uintptr_t {};

// Nothing if the system refuses another thread.
std::optional<Thread> StartThread(void* (*body)(void*), void* argument);
void Join(Thread thread);
Thread ThisThread();
void NameThisThread(const char* name);

// Sleeps if `word` still holds `seen`, until it is woken or for no reason.
void Wait(const std::atomic<uint32_t>& word, uint32_t seen);
void WakeAll(std::atomic<uint32_t>& word);

// Offers this core to other threads.
void Yield();

// Tells the core that this thread is polling.
inline void Pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__) || defined(__arm__)
  asm volatile("yield");
#endif
}

// The numbers of the CPUs that this thread may run on.
std::vector<int> AllowedCpus();

// Lets a thread run on these alone. Nothing changes if the process may use none of them.
void Confine(Thread thread, const std::vector<int>& cpus);

}  // namespace ortolan::os
