#include "base/memory/heap.h"

#include <algorithm>
#include <bit>
#include <new>

#include "base/error.h"

namespace ortolan {
namespace {

constinit thread_local Heap* current_heap = nullptr;

// What a block costs beside its bytes, which matters to a sequence of many tiny tensors.
constexpr size_t kBytesOfBookkeeping = 256;

// What a heap that was told to keep nothing still keeps, as malloc would.
constexpr size_t kMostBytesAfterShrinking = 8 << 20;

// Eight sizes for each power of two, so that a tensor that grows a little finds its block again.
size_t ClassOf(size_t bytes) {
  RefuseUnaddressable(bytes);
  return AlignUp(bytes, std::max(std::bit_floor(bytes) / 8, kAlignment));
}

void RaiseTo(std::atomic<size_t>& largest, size_t value) {
  size_t seen = largest.load(std::memory_order_relaxed);
  while (seen < value && !largest.compare_exchange_weak(seen, value)) continue;
}

struct LoanStorage final : Storage {
  LoanStorage(Heap& heap, size_t bytes) : loan(heap, bytes, Use::kTensor) {}

  void Disown() override {
    Storage::Disown();
    loan.Disown();
  }

  Loan loan;
};

}  // namespace

Block Allocate(size_t bytes) {
  Heap* heap = current_heap;
  return heap ? heap->Allocate(bytes) : FromMalloc(bytes);
}

Heap::Scope::Scope(Heap* heap) : outer_(std::exchange(current_heap, heap)) {}

Heap::Scope::~Scope() { current_heap = outer_; }

Heap* Heap::Current() { return current_heap; }

Heap::Statistics Heap::statistics() const {
  return {options_.limit, in_use_,        idle_.bytes(), after_load_, peak_of_load_,
          peak_,          largest_block_, new_blocks_,   shrinkages_};
}

Block Heap::Allocate(size_t bytes) {
  if (!is_loading_ && bytes >= IdleBlocks::kFewestBytes) {
    auto storage = std::make_shared<LoanStorage>(*this, bytes);
    return {storage->loan.data(), std::move(storage)};
  }
  if (!counts_every_block() && !has_allocator()) return FromMalloc(bytes);

  RefuseUnaddressable(bytes);
  Charge charge;
  charge.Add(*this, bytes + kBytesOfBookkeeping);
  Block block = NewBlock(bytes, /*may_map=*/false);
  block.storage->charge = std::move(charge);
  return block;
}

Block Heap::NewBlock(size_t bytes, bool may_map) {
  const auto allocate = [&] {
    if (has_allocator()) return FromAllocator(options_.allocator, bytes);
    return may_map && bytes >= kFewestBytesForPages ? FromPages(bytes) : FromMalloc(bytes);
  };

  ++new_blocks_;
  RaiseTo(largest_block_, bytes);
  try {
    return allocate();
  } catch (const std::bad_alloc&) {
    if (!idle_.Shrink(0)) throw;
  }
  return allocate();
}

void Heap::Count(size_t bytes) {
  size_t before = in_use_.load(std::memory_order_relaxed);
  do {
    if (bytes > options_.limit - before) Refuse(bytes);
  } while (!in_use_.compare_exchange_weak(before, before + bytes));

  RaiseTo(peak_, before + bytes);
  idle_.Shrink(spare_bytes());
}

void Heap::RequireRoom(size_t bytes) {
  if (bytes > options_.limit) Refuse(bytes);
}

void Heap::Refuse(size_t bytes) {
  if (!is_limited()) throw std::bad_alloc();

  has_refused_ = true;
  const uint64_t held = in_use_;
  Fail(ErrorCode::kRuntimeException, "out of memory: it needs at least ", held + bytes,
       " bytes, of which the session holds ", held, ", and ortolan.memory_limit is ",
       options_.limit);
}

void Heap::EndLoad(size_t limit) {
  options_.limit = limit;
  is_loading_ = false;
  after_load_ = in_use_;
  peak_of_load_ = peak_.exchange(after_load_);
}

void Heap::EndRun(bool shrinks) {
  shrinks |= !options_.keeps_blocks;
  if (is_shrunk_.load(std::memory_order_relaxed) != shrinks) is_shrunk_ = shrinks;

  const bool had_old = idle_.EndRun();
  const bool had_many = shrinks && idle_.Shrink(kMostBytesAfterShrinking);
  if (had_old || had_many) ++shrinkages_;
}

// Under a limit a block has just its class's size, so that whether a run fits does not depend on
// the runs before it.
Loan::Loan(Heap& heap, size_t bytes, Use use) : heap_(heap.shared_from_this()) {
  size_t least = ClassOf(bytes);
  size_t most = least;
  if (!heap.is_limited()) {
    if (use == Use::kArena && least >= kFewestBytesForPages) least = AlignUp(least, kHugePage);
    most = use == Use::kArena || least > SIZE_MAX / 2 ? SIZE_MAX : least + least / 2;
  }

  std::optional<IdleBlocks::Entry> idle;
  if (least >= IdleBlocks::kFewestBytes) idle = heap.idle_.Take(use, least, most);
  charge_.Add(heap, idle ? idle->size : least);
  entry_ = idle ? *std::move(idle) : IdleBlocks::Entry{heap.NewBlock(least, true), least, use};
  Fill(bytes);
}

void Loan::Fill(size_t bytes) {
  if (bytes >= size() / 2) entry_.needed.reset();
  FenceOff(data(), bytes, size());
}

Loan::~Loan() {
  charge_.Clear();
  if (size() < IdleBlocks::kFewestBytes) return;

  // A result comes back after its run has ended, and must not undo the shrinking.
  const size_t most = is_disowned_ && heap_->is_shrunk_ ? kMostBytesAfterShrinking : SIZE_MAX;
  FenceOff(data(), 0, size());
  heap_->idle_.Put(std::move(entry_), std::min(most, heap_->spare_bytes()));
}

void Charge::Add(Heap& heap, size_t bytes) {
  if (!heap_) heap_ = heap.shared_from_this();
  heap_->Count(bytes);
  bytes_ += bytes;
}

void Charge::AddIfCounted(size_t bytes) {
  Heap* heap = current_heap;
  if (heap && heap->counts_every_block()) Add(*heap, bytes);
}

void Charge::Release() {
  heap_->in_use_ -= std::exchange(bytes_, 0);
  heap_.reset();
}

}  // namespace ortolan
