// The product of two tensors over shared axes, summed over those that the result does not have.
#pragma once

#include <functional>

#include "execute/operator.h"

namespace ortolan::cpu {

// Every tensor is described over one list of labels: it has a stride for each, which is zero if it
// does not vary with that label.
struct Contraction {
  ElementType type;  // float32, float64 or int64.
  Extents sizes;     // All positive.
  Extents left_strides;
  Extents right_strides;
  std::vector<bool> is_kept;
};

struct PlannedContraction {
  AxisOrder labels;  // Those of the result, which has no gaps, from the outermost on.
  std::function<void(const Frame&, const void* left, const void* right, void* result)> run;
};

// A label that is summed over must vary in both operands, unless one is a single number.
PlannedContraction PlanContraction(Binding& binding, const Contraction& contraction);

// The strides over all labels of a tensor without gaps that has these.
Extents StridesOfLabels(const Extents& sizes, const AxisOrder& labels);

}  // namespace ortolan::cpu
