// What the kernel tests share: a fixture that visits every instruction set, buffers that end at a
// guard page, and a comparison with a reference.

#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "mlas/runtime/arithmetic.h"
#include "mlas/runtime/dispatch.h"
#include "mlas/runtime/workers.h"

namespace ortolan::mlas {

// All that is offered to a CPU with just the features of a set, whether it pays on this one or not.
KernelTable KernelsOf(const InstructionSet& set);

// Runs each test once for every instruction set that this CPU supports:
//
//   MLAS_TEST_SUITE(SoftmaxTest);
//   TEST_P(SoftmaxTest, RowsSumToOne) { ... }
class IsaTest : public testing::TestWithParam<InstructionSet> {
 protected:
  void SetUp() override { SetActiveKernels(KernelsOf(GetParam())); }
  void TearDown() override { SetActiveKernels(previous_); }

 private:
  KernelTable previous_ = ActiveKernels();
};

std::vector<InstructionSet> SupportedIsas();
std::string IsaTestName(const testing::TestParamInfo<InstructionSet>& info);

// Without the sets that differ from another only in their integer kernels.
std::vector<InstructionSet> SupportedFloatIsas();

// An arithmetic, and a CPU whose kernels for it are those of no earlier one.
struct Offered {
  InstructionSet set;
  CoreFamilies family;
  Arithmetic arithmetic;
};

std::vector<Offered> SupportedOffers(const std::vector<Arithmetic>& arithmetics);
std::string OfferTestName(const testing::TestParamInfo<Offered>& info);

// Runs each test once for every kernel of some arithmetics that this CPU supports.
class ArithmeticTest : public testing::TestWithParam<Offered> {
 protected:
  void SetUp() override {
    SetActiveKernels(ChooseKernels({GetParam().set.features, GetParam().family}));
  }
  void TearDown() override { SetActiveKernels(previous_); }

  static Arithmetic arithmetic() { return GetParam().arithmetic; }

 private:
  KernelTable previous_ = ActiveKernels();
};

#define MLAS_ARITHMETIC_TEST_SUITE(Suite, ...)                                         \
  using Suite = ArithmeticTest;                                                        \
  GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Suite);                                \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(SupportedOffers({__VA_ARGS__})), \
                           OfferTestName)

#define MLAS_TEST_SUITE(Suite) \
  using Suite = IsaTest;       \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(SupportedFloatIsas()), IsaTestName)

#define MLAS_INTEGER_TEST_SUITE(Suite) \
  using Suite = IsaTest;               \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(SupportedIsas()), IsaTestName)

// Memory that ends where an inaccessible page begins, so that one byte too far is a crash. Every
// byte starts as 0xFF, which makes floats NaN, and so do the bytes before it on its first page.
class GuardedBytes {
 public:
  explicit GuardedBytes(size_t size);
  ~GuardedBytes();
  GuardedBytes(const GuardedBytes&) = delete;
  GuardedBytes& operator=(const GuardedBytes&) = delete;

  void* data() const { return data_; }

 private:
  size_t mapped_size_;
  std::byte* mapping_;
  std::byte* data_;
};

template <typename T>
class Guarded {
 public:
  explicit Guarded(size_t size) : bytes_(size * sizeof(T)), size_(size) {}

  explicit Guarded(const std::vector<T>& values) : Guarded(values.size()) {
    for (size_t i = 0; i < size_; ++i) {
      data()[i] = values[i];
    }
  }

  T* data() const { return static_cast<T*>(bytes_.data()); }
  size_t size() const { return size_; }
  T& operator[](size_t index) const { return data()[index]; }
  std::span<T> span() const { return {data(), size_}; }

 private:
  GuardedBytes bytes_;
  size_t size_;
};

// Claims to be many workers, and runs the tasks backwards on this thread, so that a result which
// depends on how work is cut or ordered differs from that of one worker.
class ShuffledWorkers : public Workers {
 public:
  explicit ShuffledWorkers(int count) : count_(count) {}

  int count() const override { return count_; }

  void Run(size_t tasks, Task body) override {
    for (size_t task = tasks; task-- > 0;) body(task, static_cast<int>(task / 2 % count_));
  }

 private:
  int count_;
};

// Uniform in [low, high), and the same on every platform.
std::vector<float> RandomFloats(size_t count, uint32_t seed, float low = -1, float high = 1);

// The L2 norm of the difference over that of `expected`, where that is finite. It is infinite
// unless both have the same NaNs and infinities in the same places.
double RelativeError(std::span<const float> actual, std::span<const float> expected);

// Whether each value is within `tolerance * (1 + |expected|)`. A NaN or an infinity must be matched
// by the same.
testing::AssertionResult AllClose(std::span<const float> actual, std::span<const float> expected,
                                  float tolerance);

}  // namespace ortolan::mlas
