#include "mlas/gemm/plain_gemm.h"

#include <algorithm>

#include "mlas/harness.h"

namespace ortolan::mlas {
namespace {

// Small whole numbers add up exactly in any order, and large ones show that integers wrap around.
template <typename T>
void ExpectExactProduct(size_t rows, size_t depth, size_t columns) {
  const auto numbers = [](size_t count, uint32_t seed) {
    std::vector<T> values;
    for (const float value : RandomFloats(count, seed, 0, 100)) {
      values.push_back(static_cast<T>(static_cast<int>(value)) *
                       (std::is_integral_v<T> ? 1 << 25 | 1 : 1));
    }
    return values;
  };
  const Guarded<T> left(numbers(rows * depth, 1));
  const Guarded<T> right(numbers(depth * columns, 2));
  std::vector<T> expected = numbers(rows * columns, 3);
  const Guarded<T> output(expected);

  for (size_t i = 0; i < rows * columns; ++i) {
    for (size_t k = 0; k < depth; ++k)
      expected[i] += left[i / columns * depth + k] * right[k * columns + i % columns];
  }

  const PlainProductFunction<T>& kernel = *ActiveKernels().plain_gemm;
  const auto width = static_cast<ptrdiff_t>(columns);
  kernel.add({rows, depth, columns, left.data(), static_cast<ptrdiff_t>(depth), right.data(), width,
              output.data(), width});
  EXPECT_TRUE(std::ranges::equal(output.span(), expected))
      << rows << " x " << depth << " x " << columns;
}

MLAS_TEST_SUITE(PlainGemmTest);

TEST_P(PlainGemmTest, EveryWidthOfStripIsExact) {
  for (const size_t columns : {1, 3, 31, 95}) {
    for (const size_t depth : {0, 5, 135}) {
      ExpectExactProduct<double>(11, depth, columns);
      ExpectExactProduct<uint32_t>(11, depth, columns);
      ExpectExactProduct<uint64_t>(3, depth, columns);
    }
  }
}

}  // namespace
}  // namespace ortolan::mlas
