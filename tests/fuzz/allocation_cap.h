// Lowers the size above which an allocation fails, for as long as it lives.
#pragma once

#include <cstddef>

namespace ortolan::fuzz {

class AllocationCap {
 public:
  explicit AllocationCap(size_t bytes);
  ~AllocationCap();
};

}  // namespace ortolan::fuzz
