// From an analyzed graph to a program: creates the operators, has them pack their weights, and
// schedules them.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "execute/compile/weight_cache.h"
#include "execute/provider.h"
#include "graph/graph.h"

namespace ortolan {

struct Step;

class Compiler {
 public:
  Compiler(const Providers& providers, mlas::Workers& workers, WeightCache& weights,
           std::span<const std::string> disabled_techniques, PrecisionChoice precision)
      : providers_(providers),
        workers_(workers),
        weights_(weights),
        disabled_(disabled_techniques),
        precision_(std::move(precision)) {}

  // Takes the constants out of the graph, so that each is freed as soon as it is packed.
  std::shared_ptr<const Program> Compile(Graph& graph);

 private:
  class StepPreparation;

  std::unique_ptr<Step> CreateStep(const Node& node) const;
  void Prepare(const Node& node, Step& step);

  const Providers& providers_;
  mlas::Workers& workers_;
  WeightCache& weights_;
  std::span<const std::string> disabled_;
  PrecisionChoice precision_;
  size_t segment_count_ = 0;
};

}  // namespace ortolan
