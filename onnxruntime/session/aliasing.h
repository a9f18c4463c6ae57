// A caller may give one buffer as both an input and an output. Writing that output straight into
// the buffer could destroy elements that are still to be read.
#pragma once

#include <span>
#include <vector>

#include "execute/provider.h"
#include "graph/graph.h"

namespace ortolan {

class Aliasing {
 public:
  Aliasing() = default;
  Aliasing(const Graph& graph, const Providers& providers);

  // Clears each of the tensors offered for the outputs that is not safe to compute into, and
  // returns whether any of them lies over an input.
  bool WithdrawUnsafe(std::span<const Value> inputs, std::span<Value> offers) const;

 private:
  // For each output, the input that its node can update in place and nothing else reads, or -1.
  std::vector<int> updated_inputs_;
};

}  // namespace ortolan
