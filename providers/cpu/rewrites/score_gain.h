// A finite mask hides a key only from scores that are far smaller than itself. The keys of padding
// are never computed, so the size of their scores is estimated from the weights that make them.
#pragma once

#include "base/hash_table.h"
#include "graph/node.h"

namespace ortolan::cpu {

class ScoreGain {
 public:
  // The typical score of an attention, where the first layer's tokens have a mean square of 1. It
  // may be infinite.
  float Of(const Node& attention);

 private:
  // The root mean square of a value.
  float SizeOf(const Edge* edge, int depth);
  float SizeOfResult(const Node& node, int depth);

  HashMap<const Edge*, float> sizes_;
};

}  // namespace ortolan::cpu
