// Constant folding: which nodes are worth running at load.
#pragma once

#include <memory>
#include <vector>

#include "execute/operator.h"

namespace ortolan {

// One tensor for each output of an analyzed node, or none if it should be left to run.
std::vector<Tensor> KnownResults(const Node& node, std::unique_ptr<Operator> op,
                                 mlas::Workers& workers);

}  // namespace ortolan
