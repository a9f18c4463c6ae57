// What the runs of a session keep of one segment, and what each caller keeps for itself.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "execute/plan/plan.h"

namespace ortolan {

// It is thread-safe, and its plans never change.
class PlanStore {
 public:
  // Null if no plan suits the tensors in the segment's import cells.
  std::shared_ptr<const Plan> Find(const Segment& segment, std::span<const Cell> cells);

  // It may displace the plan that was found longest ago.
  void Add(std::shared_ptr<const Plan> plan);

  // A constant in the type and layout that some kernel wants it in. It lasts as long as the store.
  const void* Converted(const Tensor& constant, const Placement& wanted, mlas::Workers& workers);

 private:
  struct Conversion {
    const void* source;
    Placement placement;
    Tensor tensor;
  };

  std::mutex plans_mutex_;
  std::vector<std::shared_ptr<const Plan>> plans_;  // The one last found comes first.
  std::vector<size_t> displaced_;                   // The hashes of their keys.
  size_t extra_capacity_ = 0;

  std::mutex conversions_mutex_;
  std::vector<Conversion> conversions_;
};

// The exports of a segment that reads only constants, once a run has computed them.
struct KeptExports {
  std::mutex mutex;
  std::atomic<bool> are_made = false;
  std::vector<Cell> cells;
};

// A workspace's.
struct CallersPlans {
  std::shared_ptr<const Plan> last;  // Running it again takes no lock.
  std::shared_ptr<Plan> amended;     // No other caller sees it.
  std::unique_ptr<PlanStore> store;  // For a segment that has none to share.
};

}  // namespace ortolan
