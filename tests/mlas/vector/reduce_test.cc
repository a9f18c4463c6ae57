// The kernels that work along rows or columns: reductions, softmax and normalization.
#include "mlas/vector/reduce.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "mlas/harness.h"
#include "mlas/vector/normalize.h"
#include "mlas/vector/softmax.h"

namespace ortolan::mlas {
namespace {

using enum ReductionKind;
using Line = std::vector<float>;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

// A matrix with gaps between its rows, seen as its rows or as its columns.
struct Lines {
  size_t rows() const { return are_rows ? count : size; }
  size_t columns() const { return are_rows ? size : count; }
  size_t stride() const { return columns() + 3; }
  size_t span() const { return (rows() - 1) * stride() + columns(); }

  float& At(const Guarded<float>& matrix, size_t line, size_t i) const {
    return matrix[are_rows ? line * stride() + i : i * stride() + line];
  }

  Line Get(const Guarded<float>& matrix, size_t line) const {
    Line values;
    for (size_t i = 0; i < size; ++i) values.push_back(At(matrix, line, i));
    return values;
  }

  bool are_rows;
  size_t count;
  size_t size;
};

std::vector<Lines> AwkwardLines() {
  std::vector<Lines> all;
  for (const size_t size : {1, 2, 7, 9, 16, 33, 64, 83}) {
    for (const size_t count : {3, 37, 133}) {
      all.push_back({true, count, size});
      all.push_back({false, count, size});
    }
  }
  return all;
}

float PlainReduction(ReductionKind kind, const Line& line, double center) {
  if (std::ranges::any_of(line, [](float x) { return std::isnan(x); })) return kNan;
  if (kind == kMin) return std::ranges::min(line);
  if (kind == kMax) return std::ranges::max(line);

  double result = kind == kProduct ? 1 : 0;
  for (const double x : line) {
    if (kind == kSum) result += x;
    if (kind == kProduct) result *= x;
    if (kind == kSumOfMagnitudes) result += std::abs(x);
    if (kind == kSumOfSquares) result += (x - center) * (x - center);
    if (kind == kSumOfExps) result += std::exp(x - center);
  }
  return static_cast<float>(result);
}

Line PlainSoftmax(Line line, bool logarithm) {
  const double largest = PlainReduction(kMax, line, 0);
  const double sum = PlainReduction(kSumOfExps, line, largest);
  for (float& x : line) x = logarithm ? x - largest - std::log(sum) : std::exp(x - largest) / sum;
  return line;
}

MLAS_TEST_SUITE(LinesTest);

TEST_P(LinesTest, ReductionsMatchPlainLoopsAndPassOnNan) {
  const ReductionKernels& kernels = *ActiveKernels().reduction;
  for (const Lines& lines : AwkwardLines()) {
    const Guarded<float> input(RandomFloats(lines.span(), 1, -2, 2));
    const Guarded<float> centers(RandomFloats(lines.count, 2, 2, 3));
    lines.At(input, 0, 0) = kNan;
    lines.At(input, 1, lines.size - 1) = kNan;

    for (const auto kind :
         {kSum, kProduct, kMin, kMax, kSumOfMagnitudes, kSumOfSquares, kSumOfExps}) {
      const Guarded<float> results(lines.count);
      (lines.are_rows ? kernels.each_row : kernels.each_column)(kind, input.data(), lines.stride(),
                                                                lines.rows(), lines.columns(),
                                                                centers.data(), results.data());

      Line expected;
      for (size_t line = 0; line < lines.count; ++line) {
        expected.push_back(PlainReduction(kind, lines.Get(input, line), centers[line]));
      }
      ASSERT_TRUE(AllClose(results.span(), expected, 1e-5F))
          << lines.size << " " << static_cast<int>(kind);
    }
  }
}

TEST_P(LinesTest, ExtremesAreLocatedFromEitherEnd) {
  const ReductionKernels& kernels = *ActiveKernels().reduction;
  for (const Lines& lines : AwkwardLines()) {
    // Few values, and zeros of both signs, so that there are ties.
    const Guarded<float> input(RandomFloats(lines.span(), 1, -2, 0.5F));
    for (float& x : input.span()) x = std::round(x);
    lines.At(input, 1, lines.size / 2) = -kNan;

    for (const auto& [kind, takes_last] :
         {std::pair{kMin, false}, {kMin, true}, {kMax, false}, {kMax, true}}) {
      const Guarded<int64_t> positions(lines.count);
      (lines.are_rows ? kernels.locate_in_short_rows : kernels.locate_in_columns)(
          kind, takes_last, input.data(), lines.stride(), lines.rows(), lines.columns(),
          positions.data());

      for (size_t index = 0; index < lines.count; ++index) {
        Line line = lines.Get(input, index);
        if (takes_last) std::ranges::reverse(line);
        const size_t found = std::ranges::find(line, PlainReduction(kind, line, 0)) - line.begin();
        const size_t expected = takes_last ? lines.size - 1 - found : found;
        ASSERT_EQ(positions[index], index == 1 ? lines.size / 2 : expected);
      }
    }
  }
}

TEST_P(LinesTest, SoftmaxMatchesItsDefinitionOnMaskedLinesToo) {
  const SoftmaxKernels& kernels = *ActiveKernels().softmax;
  for (const Lines& lines : AwkwardLines()) {
    const Guarded<float> input(RandomFloats(lines.span(), 1, 990, 1010));
    for (size_t i = 0; i < lines.size; ++i) {
      lines.At(input, 0, i) = -kInfinity;
      lines.At(input, 1, i) = std::numeric_limits<float>::lowest();
      if (i % 2 == 1) lines.At(input, 2, i) = -kInfinity;
    }

    for (const bool logarithm : {false, true}) {
      const Guarded<float> output(lines.span());
      (lines.are_rows ? kernels.each_row : kernels.each_column)(
          input.data(), output.data(), lines.stride(), lines.rows(), lines.columns(), logarithm);

      for (size_t line = 0; line < lines.count; ++line) {
        const Line expected = PlainSoftmax(lines.Get(input, line), logarithm);
        ASSERT_TRUE(AllClose(lines.Get(output, line), expected, 1e-6F))
            << lines.size << " " << line;
      }
    }
  }
}

TEST_P(LinesTest, NormalizationAddsTheResidualAndSurvivesALargeMean) {
  constexpr size_t kRows = 6;
  for (const size_t columns : {2, 15, 64, 100, 1027}) {
    for (const bool subtracts_mean : {false, true}) {
      const Guarded<float> input(RandomFloats(kRows * columns, 1, 95, 105));
      const Guarded<float> residual(RandomFloats(kRows * columns, 2));
      const Guarded<float> bias(RandomFloats(columns, 3));
      const Guarded<float> scale(RandomFloats(columns, 4));
      const Guarded<float> shift(RandomFloats(columns, 5));
      const Guarded<float> output(kRows * columns);
      const Guarded<float> sum(kRows * columns);
      ActiveKernels().normalization->each_row({kRows, columns, 0.5F, subtracts_mean, input.data(),
                                               residual.data(), bias.data(), scale.data(),
                                               shift.data(), output.data(), sum.data()});

      for (size_t first = 0; first < input.size(); first += columns) {
        Line row(columns);
        for (size_t i = 0; i < columns; ++i) {
          row[i] = input[first + i] + residual[first + i] + bias[i];
        }
        ASSERT_TRUE(AllClose(sum.span().subspan(first, columns), row, 0));

        const double mean = subtracts_mean ? PlainReduction(kSum, row, 0) / double(columns) : 0;
        const double deviation =
            std::sqrt(PlainReduction(kSumOfSquares, row, mean) / double(columns) + 0.5);
        for (size_t i = 0; i < columns; ++i) {
          row[i] = (row[i] - mean) / deviation * scale[i] + shift[i];
        }
        ASSERT_TRUE(AllClose(output.span().subspan(first, columns), row, 2e-5F)) << columns;
      }
    }
  }
}

TEST_P(LinesTest, SurveyFindsTheRangeTheZerosAndFractions) {
  const auto survey = [](const std::vector<float>& values) {
    const Guarded<float> guarded(values);
    return ActiveKernels().reduction->survey(guarded.data(), guarded.size());
  };

  std::vector<float> values(37, 3);
  values[0] = 0;
  values[20] = -1e30F;
  EXPECT_EQ(survey(values).largest, 1e30F);
  EXPECT_EQ(survey(values).zeros, 1);
  EXPECT_TRUE(survey(values).are_whole);

  values[35] = 1e-40F;
  values[36] = -0.25F;
  EXPECT_EQ(survey(values).least_normal, 0.25F);
  EXPECT_FALSE(survey(values).are_whole);

  values[36] = NAN;
  EXPECT_EQ(survey(values).largest, INFINITY);
}

}  // namespace
}  // namespace ortolan::mlas
