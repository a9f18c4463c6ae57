// A loop over elements that the compiler turns into vector code without further flags.

#pragma once

#include <cstddef>

namespace ortolan::mlas {

// Calls step(i) for each i below `count`. No step may read what another writes, though it may
// overwrite its own input. At -O2 GCC vectorizes only loops that leave no remainder and need no
// test for overlap, hence the fixed blocks.
template <size_t kBlock = 16, typename Step>
[[gnu::always_inline]] inline void ForEachElement(size_t count, const Step& step) {
  size_t first = 0;
  for (; first + kBlock <= count; first += kBlock) {
#if !defined(__clang__)
#pragma GCC ivdep
#endif
    for (size_t i = 0; i < kBlock; ++i) step(first + i);
  }
  for (; first < count; ++first) step(first);
}

}  // namespace ortolan::mlas
