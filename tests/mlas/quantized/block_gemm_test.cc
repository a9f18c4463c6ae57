#include "mlas/quantized/block_gemm.h"

#include <algorithm>
#include <limits>

#include "mlas/quantized/random_bytes.h"

namespace ortolan::mlas {
namespace {

int CodeAt(const uint8_t* stream, size_t index, size_t bits) {
  return stream[index * bits / 8] >> index * bits % 8 & ((1 << bits) - 1);
}

// The operands are small integers and powers of two, and each block of a left row holds a 127. So
// quantizing changes nothing, and every method must give the very same bits.
struct Case {
  Case(BlockFormat block_format, size_t row_count, size_t real_depth)
      : format(block_format), rows(row_count), depth(real_depth) {
    format.blocks = (depth + format.block_size - 1) / format.block_size;
    codes = RandomBytes(format.columns * column_bytes(), 1);
    zero_codes = RandomBytes(format.columns * zero_bytes(), 2);
    for (const uint8_t x : RandomBytes(format.columns * format.blocks, 3, 0, 3)) {
      scales.push_back(x == 0 ? -1.0F : 1.0F / static_cast<float>(1 + x % 2));
      zero_floats.push_back(static_cast<float>(x) - 1);
    }
    for (const uint8_t x : RandomBytes(rows * depth, 4, -127, 127)) {
      left.push_back(left.size() % depth % format.block_size == 0 ? 127 : ValueOf(x, true));
    }
  }

  size_t column_bytes() const { return format.blocks * format.block_size * format.bits / 8; }
  size_t zero_bytes() const { return (format.blocks * format.bits + 7) / 8; }

  float Weight(size_t k, size_t column) const {
    const size_t block = k / format.block_size;
    const float zero_points[] = {
        static_cast<float>(1 << (format.bits - 1)),
        static_cast<float>(CodeAt(&zero_codes[column * zero_bytes()], block, format.bits)),
        zero_floats[column * format.blocks + block]};
    const auto code = static_cast<float>(CodeAt(&codes[column * column_bytes()], k, format.bits));
    return (code - zero_points[static_cast<int>(format.zero_points)]) *
           scales[column * format.blocks + block];
  }

  testing::AssertionResult Matches(bool quantizes_left, float tolerance = 0) const {
    const Guarded<uint8_t> guarded_codes(codes);
    const Guarded<float> guarded_left(left);
    const Guarded<float> bias(format.columns);
    for (size_t n = 0; n < format.columns; ++n) bias[n] = static_cast<float>(n);

    const Guarded<uint8_t> packed(PackedBlockBytes(format));
    const bool in_floats = format.zero_points == BlockZeroPoints::kFloats;
    PackBlocks(format,
               {guarded_codes.data(), scales.data(),
                in_floats ? static_cast<const void*>(zero_floats.data()) : zero_codes.data()},
               packed.data());

    const Guarded<float> output(rows * format.columns);
    const BlockGemm gemm = {
        format,        rows,        depth,        quantizes_left, guarded_left.data(),
        packed.data(), bias.data(), output.data()};
    ShuffledWorkers workers(3);
    const Guarded<uint8_t> scratch(BlockGemmScratchBytes(gemm, workers.count()));
    MultiplyBlocks(gemm, scratch.data(), workers);

    std::vector<float> expected(output.size());
    for (size_t n = 0; n < format.columns; ++n) {
      for (size_t row = 0; row < rows; ++row) expected[row * format.columns + n] = bias[n];
      for (size_t k = 0; k < depth; ++k) {
        const float weight = Weight(k, n);
        for (size_t row = 0; row < rows; ++row) {
          expected[row * format.columns + n] += left[row * depth + k] * weight;
        }
      }
    }
    return AllClose(output.span(), expected, tolerance);
  }

  BlockFormat format;
  size_t rows;
  size_t depth;
  std::vector<uint8_t> codes;
  std::vector<uint8_t> zero_codes;
  std::vector<float> zero_floats;
  std::vector<float> scales;
  std::vector<float> left;
};

MLAS_INTEGER_TEST_SUITE(BlockGemmTest);

TEST_P(BlockGemmTest, IsExactForEveryFormat) {
  for (const size_t bits : {2, 4, 8}) {
    for (const size_t block_size : {16, 32, 128}) {
      for (const int kind : {0, 1, 2}) {
        const BlockFormat format = {bits, block_size, 0, 35, static_cast<BlockZeroPoints>(kind)};
        for (const size_t rows : {1, 9}) {
          const Case test(format, rows, 141);
          EXPECT_TRUE(test.Matches(true)) << bits << " " << block_size << " " << kind;
          EXPECT_TRUE(test.Matches(false)) << bits << " " << block_size << " " << kind;
        }
      }
    }
  }
}

TEST_P(BlockGemmTest, TakesEverySize) {
  for (const size_t columns : {1, 17, 64, 83}) {
    for (const size_t depth : {0, 5, 512, 531}) {
      const Case test({.columns = columns}, columns % 5 + 1, depth);
      EXPECT_TRUE(test.Matches(true)) << columns << " " << depth;
      EXPECT_TRUE(test.Matches(false)) << columns << " " << depth;
    }
  }
}

TEST_P(BlockGemmTest, ExtremeValuesNeverSaturate) {
  for (const size_t bits : {2, 4, 8}) {
    for (const float value : {-127.0F, 127.0F}) {
      Case test({.bits = bits, .block_size = 128, .columns = 9}, 7, 128);
      std::ranges::fill(test.codes, 0xFF);
      std::ranges::fill(test.left, value);
      EXPECT_TRUE(test.Matches(true)) << bits << " " << value;
    }
  }
}

TEST_P(BlockGemmTest, QuantizingKeepsZerosAndNans) {
  Case test({.columns = 9}, 3, 64);
  std::fill_n(test.left.begin(), 32, 0.0F);
  test.left[70] = std::numeric_limits<float>::quiet_NaN();
  EXPECT_TRUE(test.Matches(true));
}

}  // namespace
}  // namespace ortolan::mlas
