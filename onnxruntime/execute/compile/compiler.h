// From an analyzed graph to a program: creates the operators, has them pack their weights, and
// schedules them.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "execute/compile/scheduler.h"
#include "execute/compile/weight_cache.h"
#include "execute/provider.h"
#include "graph/graph.h"

namespace ortolan {

struct CompilerOptions {
  std::span<const std::string> disabled_techniques;
  PrecisionChoice precision;
  std::optional<uint64_t> seed;
  uint64_t constant_bytes = 0;  // Of the graph and its bodies.

  // For results that depend on constants alone and were too large to fold, to compute them once.
  uint64_t bytes_to_keep = 0;
};

class Compiler {
 public:
  Compiler(const Providers& providers, mlas::Workers& workers, WeightCache& weights,
           CompilerOptions options);

  // See WeightCache.
  Tensor Retain(const Tensor& constant) { return weights_.Retain(constant, allocator_); }

  // Takes the constants out of the graph, so that each is freed as soon as it is packed.
  std::shared_ptr<const Program> Compile(Graph& graph);

 private:
  class StepPreparation;

  std::unique_ptr<Step> CreateStep(const Node& node) const;
  void Prepare(const Node& node, Step& step, size_t number);

  const Providers& providers_;
  mlas::Workers& workers_;
  WeightCache& weights_;
  CompilerOptions options_;
  LastingAllocator allocator_;
  Scheduler::Totals totals_;
  size_t step_count_ = 0;
};

}  // namespace ortolan
