// Vectors of bytes. Every file in this folder is compiled once for each instruction set, under the
// rules of mlas/kernels/common/vector.h. An Ints also serves as 4 * kLanes bytes, and each
// `<set>/bytes.h` provides:
//
//   Widen, LowBytes        kLanes unsigned bytes in memory to lanes, and back by truncation
//   MaxOrSecond            the larger float, or the second operand if the first is NaN
//   LookUpVectors          applies a table of 256 bytes to as many bytes as pays; returns how many
//   Partial                running sums of products of bytes, four bytes of depth to a lane
//   Accumulate(p, a, b)    adds the products of a and b, whose bytes are signed; but see below
//   Flush(sums, p)         adds a Partial to 32-bit sums
//   kFirstIsSigned         false if the bytes of `a` are unsigned instead, as on x86
//
// With a dot-product instruction a Partial is an Ints, and takes any bytes. Without one it holds
// two 16-bit sums in each lane, one for each pair of bytes, and the caller must keep them in range.
// Such a set may also define MLAS_MULTIPLIES_WORDS, and with it:
//
//   WidenToWords           2 * kLanes bytes in memory to 16 bits each
//   MultiplyWords          in each lane, the 32-bit sum of two products of 16 bits
//
// A set that defines MLAS_SHUFFLES_BYTES has:
//
//   WidenInto(x, place, p) puts kLanes bytes into one of the four bytes of each lane, which are 0
//   ToNearest              rounds to int32; gives the least one for NaN, and beyond the range
//   NarrowAbove            the lanes of four vectors, less a number, clamped to unsigned bytes

#pragma once

#include <cstdint>

#include "mlas/kernels/common/vector.h"

#include MLAS_BYTES_HEADER

#define MLAS_INLINE_LAMBDA __attribute__((always_inline))

namespace ortolan::mlas::MLAS_ISA {

inline constexpr size_t kVectorBytes = sizeof(Ints);
inline constexpr bool kHasDotProduct = sizeof(Partial{}[0]) == sizeof(int32_t);

// Adding this to a float below 2^22 rounds it to an integer, ties to even, and leaves that integer
// in the low bits.
inline constexpr float kRounder = 12582912.0F;

template <typename To, typename From>
MLAS_INLINE To As(From bits) {
  return __builtin_bit_cast(To, bits);
}

template <typename T = Ints>
MLAS_INLINE T Read(const void* source) {
  T value;
  __builtin_memcpy(&value, source, sizeof(value));
  return value;
}

template <typename T>
MLAS_INLINE void Write(void* target, T value) {
  __builtin_memcpy(target, &value, sizeof(value));
}

// Copies fewer than 2 * kPiece bytes.
template <size_t kPiece>
MLAS_INLINE void CopyFew(uint8_t* target, const uint8_t* source, size_t count) {
  if ((count & kPiece) != 0) __builtin_memcpy(target, source, kPiece);
  if constexpr (kPiece > 1) {
    CopyFew<kPiece / 2>(target + (count & kPiece), source + (count & kPiece), count);
  }
}

// A set with masked stores has an overload of its own.
template <typename Bytes>
MLAS_INLINE void StoreFewBytes(uint8_t* target, Bytes bytes, size_t count) {
  CopyFew<sizeof(Bytes) / 2>(target, reinterpret_cast<const uint8_t*>(&bytes), count);
}

MLAS_INLINE Ints Repeat(int32_t value) { return value + Ints{}; }
MLAS_INLINE Ints RepeatByte(int value) { return Repeat((value & 0xFF) * 0x01010101); }
MLAS_INLINE Floats ToFloats(Ints x) { return __builtin_convertvector(x, Floats); }
MLAS_INLINE Ints ToInts(Floats x) { return __builtin_convertvector(x, Ints); }

// Keeps the compiler from regrouping a chain of integer sums, which makes it run out of registers.
template <typename Vector>
MLAS_INLINE Vector Settled(Vector x) {
#if defined(__AVX2__) && !defined(MLAS_MODEL_AVX512)
  asm("" : "+v"(x));
#elif defined(__ARM_NEON)
  asm("" : "+w"(x));
#endif
  return x;
}

// The next three touch a whole vector's worth of memory, or `available` values if that is fewer.
MLAS_INLINE Ints WidenUpTo(const uint8_t* source, size_t available) {
  if (available >= kLanes) return Widen(source);

  uint8_t bytes[kLanes] = {};
  CopyFew<kLanes / 2>(bytes, source, available);
  return Widen(bytes);
}

MLAS_INLINE void StoreLowBytes(uint8_t* target, Ints x, size_t available) {
  const auto bytes = LowBytes(x);
  if (available >= kLanes) {
    Write(target, bytes);
  } else {
    StoreFewBytes(target, bytes, available);
  }
}

#if !defined(MLAS_SHUFFLES_BYTES)
MLAS_INLINE Ints WidenInto(Ints x, int place, const uint8_t* source) {
  return x | Widen(source) << (8 * place);
}
#endif

MLAS_INLINE Ints LoadInts(const int32_t* source, size_t available) {
  return As<Ints>(LoadUpTo(reinterpret_cast<const float*>(source), available));
}

// The same for values that are one for each lane, or if `step` is 0, one for all.
MLAS_INLINE Floats LoadEach(const float* values, size_t step, size_t first, size_t available) {
  return step == 0 ? Broadcast(*values) : LoadUpTo(values + first, available);
}

// Rounds real values, adds `zero_point`, and clamps the result to the bytes from `low` to `high`.
struct ByteRounder {
  ByteRounder(Floats zero_point, int low, int high)
      : least(Broadcast(static_cast<float>(low)) - zero_point),
        most(Broadcast(static_cast<float>(high)) - zero_point),
        offset(ToInts(zero_point)) {}

  // Only the low byte of each lane is meaningful. A NaN gives `low`.
  MLAS_INLINE Ints operator()(Floats x) const {
    return As<Ints>(Min(MaxOrSecond(x, least), most) + Broadcast(kRounder)) + offset;
  }

  Floats least;
  Floats most;
  Ints offset;
};

// The same for runs of up to four vectors that share a zero point.
class RunRounder {
 public:
  static constexpr size_t kMostVectors = kVectorBytes / kLanes;

  RunRounder(int zero_point, int low, int high)
      : each_(ToFloats(Repeat(zero_point)), low, high), least_(low - zero_point), low_(low) {}

#if defined(MLAS_SHUFFLES_BYTES)

  // Narrowing clamps from below as it goes, and serves all the vectors at once.
  template <size_t kCount>
  MLAS_INLINE Ints Bytes(const Floats (&x)[kCount]) const {
    const auto whole = [&](size_t v) MLAS_INLINE_LAMBDA {
      return ToNearest(Min(each_.most, x[v < kCount ? v : v % 2 % kCount]));
    };
    using Narrow = VectorOf<uint8_t, kVectorBytes>::Type;
    const Ints above = NarrowAbove(least_, whole(0), whole(1), whole(2), whole(3));
    return As<Ints>(As<Narrow>(above) + static_cast<uint8_t>(low_));
  }

  // The last vector has `last_lanes` values.
  template <size_t kCount>
  MLAS_INLINE void Store(uint8_t* target, const Floats (&x)[kCount], size_t last_lanes) const {
    const Ints bytes = Bytes(x);
    if (last_lanes >= kLanes && kCount != 3) {
      __builtin_memcpy(target, &bytes, kCount * kLanes);
    } else {
      StoreFewBytes(target, bytes, (kCount - 1) * kLanes + Smaller(last_lanes, kLanes));
    }
  }

  // Stores whole vectors, `stride` bytes apart.
  template <size_t kCount>
  MLAS_INLINE void Scatter(uint8_t* target, size_t stride, const Floats (&x)[kCount]) const {
    const Ints bytes = Bytes(x);
    MLAS_UNROLL for (size_t v = 0; v < kCount; ++v) {
      Write(target + v * stride,
            Read<decltype(LowBytes(bytes))>(reinterpret_cast<const uint8_t*>(&bytes) + v * kLanes));
    }
  }

#else

  template <size_t kCount>
  MLAS_INLINE void Store(uint8_t* target, const Floats (&x)[kCount], size_t last_lanes) const {
    MLAS_UNROLL for (size_t v = 0; v < kCount; ++v) {
      StoreLowBytes(target + v * kLanes, each_(x[v]), v + 1 < kCount ? kLanes : last_lanes);
    }
  }

  template <size_t kCount>
  MLAS_INLINE void Scatter(uint8_t* target, size_t stride, const Floats (&x)[kCount]) const {
    MLAS_UNROLL for (size_t v = 0; v < kCount; ++v)
        Write(target + v * stride, LowBytes(each_(x[v])));
  }

#endif

 private:
  ByteRounder each_;
  [[maybe_unused]] int least_;
  [[maybe_unused]] int low_;
};

}  // namespace ortolan::mlas::MLAS_ISA
