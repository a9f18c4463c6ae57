// How a thread's floating-point unit rounds, and whether it takes subnormal numbers for zero.
#pragma once

#include <cstdint>

namespace ortolan::os {

using FloatMode = uintptr_t;

#if defined(__x86_64__)

inline constexpr FloatMode kFlushesSubnormals = 1 << 15 | 1 << 6;

// The lowest bits only record what has happened.
inline FloatMode GetFloatMode() { return __builtin_ia32_stmxcsr() & ~FloatMode{0x3F}; }
inline void SetFloatMode(FloatMode mode) { __builtin_ia32_ldmxcsr(mode); }

#elif defined(__aarch64__)

inline constexpr FloatMode kFlushesSubnormals = 1 << 24;

inline FloatMode GetFloatMode() {
  FloatMode mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
inline void SetFloatMode(FloatMode mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }

#elif defined(__arm__)

inline constexpr FloatMode kFlushesSubnormals = 1 << 24;

// The highest and the lowest bits only record what has happened.
inline FloatMode GetFloatMode() {
  FloatMode mode = 0;
  asm volatile("vmrs %0, fpscr" : "=r"(mode));
  return mode & 0x07FFFF00;
}
inline void SetFloatMode(FloatMode mode) { asm volatile("vmsr fpscr, %0" : : "r"(mode)); }

#else
#error "The floating-point mode of this architecture is not known."
#endif

// Gives the calling thread a mode for as long as it lives.
class ScopedFloatMode {
 public:
  explicit ScopedFloatMode(FloatMode mode) : before_(GetFloatMode()), changes_(mode != before_) {
    if (changes_) SetFloatMode(mode);
  }
  ~ScopedFloatMode() {
    if (changes_) SetFloatMode(before_);
  }
  ScopedFloatMode(const ScopedFloatMode&) = delete;
  ScopedFloatMode& operator=(const ScopedFloatMode&) = delete;

 private:
  FloatMode before_;
  bool changes_;
};

}  // namespace ortolan::os
