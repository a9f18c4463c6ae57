// Copies between any two layouts and element types: the one loop behind Transpose, Concat, Slice,
// Expand and the layout changes that the planner inserts.
#pragma once

#include <functional>

#include "base/copy/convert.h"
#include "base/element_type.h"
#include "base/extents.h"
#include "mlas/runtime/workers.h"

namespace ortolan {

struct Layout {
  ElementType type;
  Extents strides;  // In elements. A source's may be zero or negative.
};

// Takes the addresses of the two first elements, that is, of index (0, 0, ...).
using Copier = std::function<void(const void* from, void* to, mlas::Workers& workers)>;

// Merges axes and chooses the inner loop once, so that the copy itself does no planning.
Copier PlanCopy(const Extents& shape, const Layout& from, const Layout& to,
                Narrowing narrowing = {});

}  // namespace ortolan
