// The inner loop of the matrix microkernels on aarch64, for floats, float16 and bytes alike.
//
// A round loads one vector from each row of the left operand, and multiplies each of its lanes by
// one row of the panel. Every instruction is pinned in place, since compilers interleave loads with
// arithmetic and copy sums between registers. An in-order core pays for each change between the
// two kinds of work, and for a value that is used too soon. So loads come in a few groups, and
// weights arrive in one bank of registers while those in the other are multiplied:
//
//   load A, the left rows and B | multiply A | load A | multiply B | load B | multiply A | ...
//
// Bank A is v24 to v27. Bank B is v28 to v31, or one fewer if the tile needs the register.
// Out-of-order cores are indifferent to all this. tools/arm_cycles.py checks the result.

#pragma once

#include "mlas/kernels/common/vector.h"

namespace ortolan::mlas::MLAS_ISA {

// What the two banks need at least. A tile has the other registers for its sums and left rows.
inline constexpr size_t kWeightRegisters = 7;

// Each kind of product adds weights * values[kLane] to a sum.
struct FloatProduct {
  static constexpr size_t kSteps = 4;

  template <size_t kLane>
  MLAS_INLINE static void Add(Floats& sum, Ints weights, Ints values) {
    asm volatile("fmla %0.4s, %1.4s, %2.s[%3]" : "+w"(sum) : "w"(weights), "w"(values), "n"(kLane));
  }
};

struct HalfProduct {
  static constexpr size_t kSteps = 8;

  // This form reaches its last operand only in the lower sixteen registers.
  template <size_t kLane>
  MLAS_INLINE static void Add(float16x8_t& sum, Ints weights, Ints values) {
    asm volatile("fmla %0.8h, %1.8h, %2.h[%3]" : "+w"(sum) : "w"(weights), "x"(values), "n"(kLane));
  }
};

struct ByteProduct {
  static constexpr size_t kSteps = 4;

  template <size_t kLane>
  MLAS_INLINE static void Add(Ints& sum, Ints weights, Ints values) {
    asm volatile("sdot %0.4s, %1.16b, %2.4b[%3]"
                 : "+w"(sum)
                 : "w"(weights), "w"(values), "n"(kLane));
  }
};

// Makes the compiler compute `value` here and not later.
template <typename T>
MLAS_INLINE void Pin(T& value) {
  asm volatile("" : "+r"(value));
}

// Defines a function that loads the first two to four registers of a bank. One instruction takes
// only neighbouring registers, which no constraint can ask for. It is not a template, in which GCC
// may forget the registers' names.
#define MLAS_DEFINE_BANK(Name, first, second, third, fourth)                               \
  MLAS_INLINE void Name(const uint8_t* source, size_t count, Ints* bank) {                 \
    register Ints a asm(first), b asm(second), c asm(third), d asm(fourth);                \
    if (count == 2) {                                                                      \
      asm volatile("ld1 {%0.4s-%1.4s}, [%2]" : "=w"(a), "=w"(b) : "r"(source) : "memory"); \
    } else if (count == 3) {                                                               \
      asm volatile("ld1 {%0.4s-%2.4s}, [%3]"                                               \
                   : "=w"(a), "=w"(b), "=w"(c)                                             \
                   : "r"(source)                                                           \
                   : "memory");                                                            \
    } else {                                                                               \
      asm volatile("ld1 {%0.4s-%3.4s}, [%4]"                                               \
                   : "=w"(a), "=w"(b), "=w"(c), "=w"(d)                                    \
                   : "r"(source)                                                           \
                   : "memory");                                                            \
    }                                                                                      \
    bank[0] = a;                                                                           \
    bank[1] = b;                                                                           \
    if (count > 2) bank[2] = c;                                                            \
    if (count > 3) bank[3] = d;                                                            \
  }

MLAS_DEFINE_BANK(LoadBankA, "v24", "v25", "v26", "v27")
MLAS_DEFINE_BANK(LoadBankB, "v28", "v29", "v30", "v31")
#undef MLAS_DEFINE_BANK

template <typename Product, typename Sum, size_t kRows, size_t kVectors>
struct Round {
  static constexpr size_t kWeights = Product::kSteps * kVectors;
  static constexpr size_t kBankB = Smaller(kRegisters - kRows * (kVectors + 1) - 4, 4);
  static constexpr size_t kGroups = kWeights / (4 + kBankB) * 2 + (kWeights % (4 + kBankB) + 3) / 4;

  // How many weights some groups hold. Even groups go to bank A.
  static constexpr size_t Room(size_t groups) { return groups / 2 * (4 + kBankB) + groups % 2 * 4; }

  // Where a group starts. If one is short, it is the first, whose load no arithmetic hides.
  static constexpr size_t Start(size_t group) {
    return group == 0 ? 0 : Room(group) - (Room(kGroups) - kWeights);
  }

  template <size_t kGroup>
  MLAS_INLINE void Load() {
    constexpr size_t kCount = Start(kGroup + 1) - Start(kGroup);
    static_assert(kCount >= 2 && kCount <= 4);
    if constexpr (kGroup % 2 == 0) {
      LoadBankA(sources[kGroup], kCount, weights + Start(kGroup));
    } else {
      LoadBankB(sources[kGroup], kCount, weights + Start(kGroup));
    }
  }

  template <size_t kIndex, size_t kEnd>
  MLAS_INLINE void Multiply(Sum (&sums)[kRows][kVectors]) const {
    MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
      Product::template Add<kIndex / kVectors>(sums[r][kIndex % kVectors], weights[kIndex],
                                               values[r]);
    }
    if constexpr (kIndex + 1 < kEnd) Multiply<kIndex + 1, kEnd>(sums);
  }

  // Goes on from a group that is already loaded.
  template <size_t kGroup>
  MLAS_INLINE void Finish(Sum (&sums)[kRows][kVectors]) {
    if constexpr (kGroup + 1 < kGroups) Load<kGroup + 1>();
    Multiply<Start(kGroup), Start(kGroup + 1)>(sums);
    if constexpr (kGroup + 1 < kGroups) Finish<kGroup + 1>(sums);
  }

  // Loads the first group and the left rows. The addresses of the other groups, and of the next
  // round, are added up in between, where they issue together with a load.
  MLAS_INLINE void Begin(const uint8_t*& panel, const uint8_t* const (&left)[kRows],
                         ptrdiff_t offset) {
    constexpr size_t kSlots = kRows > kGroups ? kRows : kGroups;
    sources[0] = panel;
    Load<0>();
    MLAS_UNROLL for (size_t i = 0; i < kSlots; ++i) {
      if (i < kGroups) {
        sources[i + 1] = panel + Start(i + 1) * sizeof(Ints);
        Pin(sources[i + 1]);
      }
      if (i < kRows) {
        asm volatile("ldr %q0, [%1, %2]" : "=w"(values[i]) : "r"(left[i]), "r"(offset) : "memory");
      }
    }
    panel = sources[kGroups];
  }

  const uint8_t* sources[kGroups + 1];
  Ints values[kRows];
  Ints weights[kWeights];
};

// Adds the products of the first `rounds` vectors of each row, and moves `panel` past them. The
// prefetcher makes its one or two requests in each round.
template <typename Product, typename Sum, size_t kRows, size_t kVectors, typename Value,
          typename Weight, typename Prefetcher>
MLAS_INLINE void MultiplyRounds(Sum (&sums)[kRows][kVectors], const Value* const (&left)[kRows],
                                size_t rounds, const Weight*& panel, Prefetcher& prefetcher) {
  // One offset counts up to zero, so that the loop ends without a comparison.
  const uint8_t* ends[kRows];
  MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
    ends[r] = reinterpret_cast<const uint8_t*>(left[r]) + rounds * sizeof(Ints);
  }

  const auto* weights = reinterpret_cast<const uint8_t*>(panel);
  for (auto offset = -static_cast<ptrdiff_t>(rounds * sizeof(Ints)); offset != 0;) {
    Round<Product, Sum, kRows, kVectors> round;
    round.Begin(weights, ends, offset);
    round.template Finish<0>(sums);

    // These fill the time until the last products are done.
    asm volatile("prfm pldl2keep, [%0]" ::"r"(prefetcher.address));
    offset += sizeof(Ints);
    Pin(offset);
    if constexpr (Prefetcher::kRequests > 1) {
      asm volatile("prfm pldl2keep, [%0, %1]" ::"r"(prefetcher.address), "r"(prefetcher.step));
    }
    prefetcher.address += Prefetcher::kRequests * prefetcher.step;
    Pin(prefetcher.address);
  }
  panel = reinterpret_cast<const Weight*>(weights);
}

}  // namespace ortolan::mlas::MLAS_ISA
