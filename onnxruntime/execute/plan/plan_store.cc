#include "execute/plan/plan_store.h"

#include <algorithm>

#include "absl/hash/hash.h"
#include "base/memory/heap.h"

namespace ortolan {
namespace {

// Enough for a service that pads its batches to a few sizes. Binding again costs about a
// microsecond for each step whose shapes changed.
constexpr size_t kUsualPlans = 16;

// Shapes that come back after they were displaced earn room for more. A bound step takes about a
// kilobyte.
constexpr size_t kMostPlans = 256;
constexpr size_t kMostBoundSteps = 128 << 10;

size_t HashOfKeys(const Plan& plan) {
  size_t hash = 0;
  for (const Plan::Key& key : plan.keys) {
    const std::string_view contents(key.contents.data<char>(),
                                    key.contents ? key.contents.bytes() : 0);
    hash = absl::HashOf(hash, key.shape, contents);
  }
  return hash;
}

// A limit does not count plans, so under one they stay few.
bool MayHold(size_t count, const Plan& typical) {
  const Heap* heap = Heap::Current();
  return count <= kMostPlans && count * typical.steps.size() <= kMostBoundSteps &&
         !(heap && heap->is_limited());
}

}  // namespace

std::shared_ptr<const Plan> PlanStore::Find(const Segment& segment, std::span<const Cell> cells) {
  const std::lock_guard lock(plans_mutex_);
  const auto found =
      std::ranges::find_if(plans_, [&](const auto& plan) { return plan->Fits(segment, cells); });
  if (found == plans_.end()) return nullptr;

  std::rotate(plans_.begin(), found, found + 1);
  return plans_.front();
}

void PlanStore::Add(std::shared_ptr<const Plan> plan) {
  const std::lock_guard lock(plans_mutex_);
  if (plans_.size() == kUsualPlans + extra_capacity_) {
    if (std::erase(displaced_, HashOfKeys(*plan)) > 0 && MayHold(plans_.size() + 1, *plan)) {
      ++extra_capacity_;
    } else {
      if (displaced_.size() == kMostPlans) displaced_.erase(displaced_.begin());
      displaced_.push_back(HashOfKeys(*plans_.back()));
      plans_.pop_back();
    }
  }
  plans_.insert(plans_.begin(), std::move(plan));
}

const void* PlanStore::Converted(const Tensor& constant, const Placement& wanted,
                                 mlas::Workers& workers) {
  const std::lock_guard lock(conversions_mutex_);
  for (const auto& [source, placement, tensor] : conversions_) {
    if (source == constant.data() && placement == wanted) return tensor.data();
  }

  const Tensor copy = CopyInto(wanted, constant.data(), PlacementOf(constant), workers);
  conversions_.push_back({constant.data(), wanted, copy});
  return copy.data();
}

}  // namespace ortolan
