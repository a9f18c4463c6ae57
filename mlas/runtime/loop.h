// Loops in plain C++ that the compiler turns into vector code, for the types that no kernel covers.

#pragma once

#include <cstddef>

#include "mlas/runtime/dispatch.h"

namespace ortolan::mlas {

// Calls step(first, i) for each `first + i` below `count`, where `first` starts a block. No step
// may read what another writes, though it may overwrite its own input. At -O2 GCC vectorizes only
// loops that leave no remainder and need no test for overlap, hence the fixed blocks.
template <size_t kBlock, typename Step>
[[gnu::always_inline]] inline void ForEachBlock(size_t count, const Step& step) {
  size_t first = 0;
  for (; first + kBlock <= count; first += kBlock) {
#if !defined(__clang__)
#pragma GCC ivdep
#endif
    for (size_t i = 0; i < kBlock; ++i) step(first, i);
  }
  for (size_t i = 0; first + i < count; ++i) step(first, i);
}

// The same with step(index).
template <size_t kBlock = 16, typename Step>
[[gnu::always_inline]] inline void ForEachElement(size_t count, const Step& step) {
  ForEachBlock<kBlock>(
      count, [&](size_t first, size_t i) __attribute__((always_inline)) { step(first + i); });
}

#if !defined(MLAS_ISA)

// A body comes by value, so that no store can change what it has captured.
template <typename Body>
[[gnu::flatten, gnu::noinline]] void RunOnBaseline(const Body body) {
  body();
}

#if defined(__x86_64__)
// Each instance is a function of its own, and whatever it does not inline stays baseline code.
// Without FMA, both give the same bits.
template <typename Body>
[[gnu::flatten, gnu::noinline, gnu::target("avx2")]] void RunOnAvx2(const Body body) {
  body();
}
#endif

// Runs `body`, compiled for the CPU's vectors. Plain x86-64 has narrow ones, and cannot compare
// 64-bit integers, widen bytes or round in them.
template <typename Body>
void Vectorized(const Body& body) {
#if defined(__x86_64__)
  if ((ActiveKernels().cpu.features & kAvx2) != 0) return RunOnAvx2(body);
#endif
  RunOnBaseline(body);
}

// ForEachElement, vectorized so. The step captures by value.
template <typename Step>
void ForManyElements(size_t count, const Step& step) {
  Vectorized([count, step] { ForEachElement<32>(count, step); });
}

#endif

}  // namespace ortolan::mlas
