#include "base/memory/idle_blocks.h"

#include <algorithm>

namespace ortolan {
namespace {

// Enough for two generations of a large decoder's caches, and few enough to search.
constexpr size_t kMostEntries = 512;

}  // namespace

template <typename Test>
bool IdleBlocks::FreeIf(Test test) {
  const auto is_freed = [&](const Entry& entry) {
    if (!test(entry)) return false;
    bytes_ -= entry.size;
    return true;
  };
  return std::erase_if(entries_, is_freed) > 0;
}

std::optional<IdleBlocks::Entry> IdleBlocks::Take(Use use, size_t least, size_t most) {
  const std::lock_guard lock(mutex_);
  entries_.reserve(kMostEntries);

  // The latest is the likeliest to be in a cache, and taking it lets a surplus grow old.
  Entry* best = nullptr;
  for (auto entry = entries_.rbegin(); entry != entries_.rend(); ++entry) {
    if (entry->use != use || entry->size < least || entry->size > most) continue;
    if (!best || entry->size < best->size) best = &*entry;
    if (use == Use::kArena || best->size == least) break;
  }

  if (best) {
    Entry found = std::move(*best);
    entries_.erase(entries_.begin() + (best - entries_.data()));
    bytes_ -= found.size;
    return found;
  }

  // Only a larger block displaces another, so a workload that repeats comes to rest.
  const size_t target = bytes() - std::min(bytes(), least);
  FreeIf([&](const Entry& entry) {
    return entry.use == use && entry.size < least && bytes() > target;
  });
  return std::nullopt;
}

void IdleBlocks::Put(Entry entry, size_t most_bytes) noexcept {
  const std::lock_guard lock(mutex_);
  if (is_closed_ || entries_.size() == entries_.capacity() || bytes() + entry.size > most_bytes) {
    return;
  }

  if (!entry.needed) entry.needed = {runs_, std::chrono::steady_clock::now()};
  bytes_ += entry.size;
  entries_.push_back(std::move(entry));
}

bool IdleBlocks::EndRun() {
  if (bytes() == 0) return false;

  const auto now = std::chrono::steady_clock::now();
  const std::lock_guard lock(mutex_);
  ++runs_;
  return FreeIf([&](const Entry& entry) {
    return runs_ - entry.needed->run > kPatientRuns || now - entry.needed->time > kPatientTime;
  });
}

bool IdleBlocks::Shrink(size_t most_bytes) {
  if (bytes() <= most_bytes) return false;

  const std::lock_guard lock(mutex_);
  const bool were_large = FreeIf([&](const Entry& entry) { return entry.size > most_bytes; });
  return FreeIf([&](const Entry&) { return bytes() > most_bytes; }) || were_large;
}

void IdleBlocks::Close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  entries_ = std::vector<Entry>();
  bytes_ = 0;
}

}  // namespace ortolan
