// The large blocks that a session keeps between their uses, since a fresh page takes longer to
// fault in than most operators take to fill it.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "base/memory/block.h"

namespace ortolan {

// An arena comes back when its run ends, and a tensor whenever its last holder lets go.
enum class Use : uint8_t { kArena, kTensor };

// It is thread-safe.
class IdleBlocks {
 public:
  // Smaller ones are left to malloc, which keeps them itself.
  static constexpr size_t kFewestBytes = 64 << 10;

  // A block goes back to the system once it has not been half full for this many runs, or this
  // long.
  static constexpr uint64_t kPatientRuns = 64;
  static constexpr auto kPatientTime = std::chrono::seconds(5);

  struct Moment {
    uint64_t run = 0;
    std::chrono::steady_clock::time_point time;
  };

  struct Entry {
    Block block;
    size_t size = 0;
    Use use = Use::kTensor;
    std::optional<Moment> needed = {};  // When it was last half full. Nothing stands for now.
  };

  size_t bytes() const { return bytes_.load(std::memory_order_relaxed); }

  // A block of `least` to `most` bytes. If there is none, smaller ones make room for a new one.
  std::optional<Entry> Take(Use use, size_t least, size_t most);

  // Frees the block instead if there would then be more than `most_bytes` in all.
  void Put(Entry entry, size_t most_bytes) noexcept;

  // These return whether they freed anything.
  bool EndRun();
  bool Shrink(size_t most_bytes);

  // Frees every block, now and from now on.
  void Close();

 private:
  // The oldest come first.
  template <typename Test>
  bool FreeIf(Test test);

  std::mutex mutex_;
  std::vector<Entry> entries_;  // In the order in which they came back.
  std::atomic<size_t> bytes_ = 0;
  uint64_t runs_ = 0;
  bool is_closed_ = false;
};

}  // namespace ortolan
