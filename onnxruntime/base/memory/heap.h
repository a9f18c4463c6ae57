// The memory of one session: where it comes from, how much it may be, and what is kept for later
// runs. A thread names a heap for the length of a load or a run, and every tensor that it makes
// meanwhile comes from there.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "base/memory/idle_blocks.h"
#include "base/memory/sources.h"

namespace ortolan {

struct HeapOptions {
  static constexpr size_t kNoLimit = SIZE_MAX;

  size_t limit = kNoLimit;
  bool keeps_blocks = true;  // Or only a few small ones, once a run has ended.
  Allocator allocator = {};  // If set, it is used instead of the system.
};

// It is thread-safe. It must be held by a shared_ptr, since its blocks keep it alive.
class Heap : public std::enable_shared_from_this<Heap> {
 public:
  // Makes a heap, or none, that of this thread for as long as the object lives.
  class Scope {
   public:
    explicit Scope(Heap* heap);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Heap* outer_;
  };

  // Small blocks of a run are left out unless there is a limit.
  struct Statistics {
    size_t limit;
    size_t in_use;
    size_t idle;
    size_t after_load;
    size_t peak_of_load;
    size_t peak_of_runs;
    size_t largest_block;
    size_t new_blocks;
    size_t shrinkages;
  };

  explicit Heap(const HeapOptions& options) : options_(options) {}

  static Heap* Current();

  bool is_limited() const { return options_.limit != HeapOptions::kNoLimit; }
  bool has_allocator() const { return static_cast<bool>(options_.allocator); }
  bool has_refused() const { return has_refused_; }
  Statistics statistics() const;

  Block Allocate(size_t bytes);

  // Fails if that many bytes would not fit even with nothing else in the heap.
  void RequireRoom(size_t bytes);

  // Until now blocks had their exact sizes, and none was kept. The limit may rise here.
  void EndLoad(size_t limit);

  void EndRun(bool shrinks);

  // There will be no more runs. Blocks that are still out stay valid.
  void Close() { idle_.Close(); }

 private:
  friend class Charge;
  friend class Loan;

  bool counts_every_block() const { return is_loading_ || is_limited(); }
  size_t spare_bytes() const { return options_.limit - std::min(options_.limit, in_use_.load()); }

  void Count(size_t bytes);
  [[noreturn]] void Refuse(size_t bytes);
  Block NewBlock(size_t bytes, bool may_map);

  HeapOptions options_;
  bool is_loading_ = true;
  size_t after_load_ = 0;
  size_t peak_of_load_ = 0;

  IdleBlocks idle_;
  std::atomic<size_t> in_use_ = 0;
  std::atomic<size_t> peak_ = 0;
  std::atomic<size_t> largest_block_ = 0;
  std::atomic<size_t> new_blocks_ = 0;
  std::atomic<size_t> shrinkages_ = 0;
  std::atomic<bool> has_refused_ = false;
  std::atomic<bool> is_shrunk_ = false;  // By the last run.
};

// A block of a run, which goes back to its heap.
class Loan {
 public:
  Loan(Heap& heap, size_t bytes, Use use);
  ~Loan();
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;

  std::byte* data() const { return entry_.block.data; }
  size_t size() const { return entry_.size; }

  // Says that this many bytes of it will be used next.
  void Fill(size_t bytes);

  void Disown() {
    charge_.Clear();
    is_disowned_ = true;
  }

 private:
  std::shared_ptr<Heap> heap_;
  IdleBlocks::Entry entry_;
  Charge charge_;
  bool is_disowned_ = false;
};

}  // namespace ortolan
