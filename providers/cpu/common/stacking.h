// Takes tensors apart along an axis, and puts them together.
#pragma once

#include <span>

#include "base/value.h"
#include "mlas/runtime/workers.h"

namespace ortolan::cpu {

// The part at `index` of `axis`, without that axis. Parts of the first axis share the memory.
Tensor Unstack(const Tensor& tensor, int axis, int64_t index, mlas::Workers& workers);

// Fails unless all parts have one shape. Where there are none, the shape comes from `part_type`,
// with 0 for whatever that does not know.
Tensor Stack(std::span<const Tensor> parts, int64_t axis, const ValueType& part_type,
             mlas::Workers& workers);

// The type of what Stack returns.
ValueType StackedType(const ValueType& part_type, int64_t axis);

// Makes `whole` the shape after a part of its rank is appended along `axis`, or returns false if
// the two certainly do not fit. What adds nothing along the axis may have any other sizes, as the
// stack of a loop that never ran has.
bool AppendShape(Shape& whole, const Shape& part, int axis);

}  // namespace ortolan::cpu
