#include "mlas/vector/elementwise.h"

#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "mlas/harness.h"

namespace ortolan::mlas {
namespace {

using enum ActivationKind;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

double Softplus(double x) { return x > 40 ? x : std::log1p(std::exp(x)); }
double Unit(double x) { return x < 0 ? 0 : x > 1 ? 1 : x; }

// A result may be off by `relative` times its size, plus `absolute`.
struct Function {
  Activation activation;
  double (*reference)(double);
  double relative;
  double absolute = 1e-38;
};

const Function kFunctions[] = {
    {{kClamp, -1, 6}, [](double x) { return x < -1  ? -1
                                            : x > 6 ? 6
                                                    : x; }, 0},
    {{kLeakyRelu, 0.25F}, [](double x) { return x < 0 ? x / 4 : x; }, 0},
    {{kSigmoid}, [](double x) { return 1 / (1 + std::exp(-x)); }, 5e-7, 1e-9},
    {{kSigmoid}, [](double x) { return 1 / (1 + std::exp(-x)); }, 1e-5},
    {{kTanh}, [](double x) { return std::tanh(x); }, 8e-7},
    {{kHardSigmoid, 0.25F, 0.5F}, [](double x) { return Unit(x / 4 + 0.5); }, 1e-7},
    {{kHardSwish, 0.25F, 0.5F}, [](double x) { return x * Unit(x / 4 + 0.5); }, 2e-7},
    {{kSwish, 2}, [](double x) { return x / (1 + std::exp(-2 * x)); }, 5e-7, 1e-9},
    {{kGelu}, [](double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; }, 2e-6, 1.5e-6},
    {{kGelu}, [](double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; }, 1e-4, 1e-9},
    {{kFastGelu},
     [](double x) { return x / (1 + std::exp(-1.5957691216057308 * (x + 0.044715 * x * x * x))); },
     1e-6,
     1e-8},
    {{kMish}, [](double x) { return x * std::tanh(Softplus(x)); }, 8e-7, 1e-9},
    {{kElu, 2, 3}, [](double x) { return 3 * (x < 0 ? 2 * std::expm1(x) : x); }, 8e-7},
    {{kSoftplus}, Softplus, 8e-7, 1e-9},
    {{kSoftsign}, [](double x) { return x / (1 + std::abs(x)); }, 2e-7},
    {{kAbs}, [](double x) { return std::abs(x); }, 0, 0},
    {{kNegate}, [](double x) { return -x; }, 0, 0},
    {{kReciprocal}, [](double x) { return 1 / x; }, 1e-7},
    {{kSqrt}, [](double x) { return std::sqrt(x); }, 1e-7},
    {{kFloor}, [](double x) { return std::floor(x); }, 0, 0},
    {{kCeil}, [](double x) { return std::ceil(x); }, 0, 0},
    {{kRound}, [](double x) { return std::nearbyint(x); }, 0, 0},
    {{kExp}, [](double x) { return std::exp(x); }, 2e-7, 2e-45},
    {{kExpm1}, [](double x) { return std::expm1(x); }, 8e-7},
    {{kLog}, [](double x) { return std::log(x); }, 3e-7},
    {{kLog1p}, [](double x) { return std::log1p(x); }, 3e-7},
    {{kErf}, [](double x) { return std::erf(x); }, 3e-7},
    {{kSin}, [](double x) { return std::sin(x); }, 4e-7},
    {{kCos}, [](double x) { return std::cos(x); }, 4e-7},
    {{kTan}, [](double x) { return std::tan(x); }, 6e-7},
    {{kAsin}, [](double x) { return std::asin(x); }, 6e-7},
    {{kAcos}, [](double x) { return std::acos(x); }, 6e-7},
    {{kAtan}, [](double x) { return std::atan(x); }, 6e-7},
    {{kSinh}, [](double x) { return std::sinh(x); }, 6e-7},
    {{kCosh}, [](double x) { return std::cosh(x); }, 6e-7},
    {{kAsinh}, [](double x) { return std::asinh(x); }, 6e-7},
    {{kAcosh}, [](double x) { return std::acosh(x); }, 6e-7},
    {{kAtanh}, [](double x) { return std::atanh(x); }, 6e-7},
};

// Every exponent of both signs, the range where the functions bend, and the halves.
std::vector<float> FiniteArguments() {
  std::vector<float> arguments = RandomFloats(20000, 1, -12, 12);
  for (const float x : RandomFloats(5000, 2, -110, 110)) arguments.push_back(x);
  for (uint32_t bits = 0; bits < 0x7F800000; bits += 499979) {
    arguments.push_back(std::bit_cast<float>(bits));
    arguments.push_back(-std::bit_cast<float>(bits));
  }
  for (int halves = -20; halves <= 20; ++halves) arguments.push_back(0.5F * halves);
  return arguments;
}

std::vector<float> Activated(const Activation& activation, std::vector<float> values) {
  Activate(activation, values.data(), values.data(), values.size());
  return values;
}

MLAS_TEST_SUITE(ElementwiseTest);

TEST_P(ElementwiseTest, FunctionsAreAccurateOverTheWholeRange) {
  const std::vector<float> arguments = FiniteArguments();
  for (const Function& function : kFunctions) {
    const std::vector<float> results = Activated(function.activation, arguments);
    for (size_t i = 0; i < arguments.size(); ++i) {
      const double expected = function.reference(arguments[i]);
      const double allowed = function.relative * std::abs(expected) + function.absolute;
      const bool agrees = std::isnan(expected) ? std::isnan(results[i])
                                               : results[i] == static_cast<float>(expected) ||
                                                     std::abs(results[i] - expected) <= allowed;
      if (agrees) continue;
      ADD_FAILURE() << "function " << static_cast<int>(function.activation.kind) << " at "
                    << arguments[i] << " is off by " << results[i] - expected << " of " << expected;
      break;
    }
  }
}

TEST_P(ElementwiseTest, FunctionsPassOnNanAndReachTheirLimits) {
  for (const Function& function : kFunctions) {
    SCOPED_TRACE(static_cast<int>(function.activation.kind));
    const std::vector<float> results =
        Activated(function.activation, {kNan, -kNan, kInfinity, -kInfinity});
    EXPECT_TRUE(std::isnan(results[0]) && std::isnan(results[1]));

    for (const int i : {2, 3}) {
      // Where the formula is infinity times zero, the limit is as good as NaN.
      const auto limit = static_cast<float>(function.reference(i == 2 ? kInfinity : -kInfinity));
      if (std::isnan(limit)) {
        EXPECT_TRUE(std::isnan(results[i]) ||
                    (function.activation.kind == kGelu && results[i] == 0));
      } else {
        EXPECT_EQ(results[i], limit);
      }
    }
  }
}

TEST_P(ElementwiseTest, BinaryLoopsTakeAnyMixOfRowsAndRepeatedValues) {
  constexpr size_t kRows = 3;
  for (const size_t columns : {1, 3, 16, 63, 64, 65, 150}) {
    const Guarded<float> matrix(RandomFloats((kRows - 1) * (columns + 5) + columns, 1));
    const Guarded<float> row(RandomFloats(columns, 2));
    const Guarded<float> column(RandomFloats(kRows, 3));
    const TileInput choices[] = {{matrix.data(), static_cast<ptrdiff_t>(columns + 5), 1},
                                 {row.data(), 0, 1},
                                 {column.data() + kRows - 1, -1, 0}};

    for (size_t choice = 0; choice < 9; ++choice) {
      const TileInput inputs[] = {choices[choice / 3], choices[choice % 3]};
      const Guarded<float> output(kRows * columns);
      ActiveKernels().elementwise->binary(BinaryKind::kSubtract, inputs, output.data(), kRows,
                                          columns);

      for (ptrdiff_t i = 0; i < std::ssize(output); ++i) {
        const auto at = [&](const TileInput& input) {
          const auto width = static_cast<ptrdiff_t>(columns);
          return static_cast<const float*>(
              input.data)[i / width * input.row_stride + i % width * input.column_stride];
        };
        ASSERT_EQ(output[i], at(inputs[0]) - at(inputs[1])) << columns << " " << choice;
      }
    }
  }
}

TEST_P(ElementwiseTest, ARowOfAnyLengthMayBeOverwritten) {
  for (size_t count = 1; count < 90; ++count) {
    std::vector<float> expected = RandomFloats(count, 1);
    const Guarded<float> row(expected);
    Activate({kNegate}, row.data(), row.data(), count);

    for (float& x : expected) x = -x;
    ASSERT_TRUE(AllClose(row.span(), expected, 0)) << count;
  }
}

TEST_P(ElementwiseTest, MinAndMaxPassOnNanFromEitherSide) {
  const std::vector<float> a = {kNan, 1, 2, -kInfinity};
  const std::vector<float> b = {1, kNan, 3, 5};
  const TileInput inputs[] = {{a.data(), 0, 1}, {b.data(), 0, 1}};
  std::vector<float> output(4);

  ActiveKernels().elementwise->binary(BinaryKind::kMin, inputs, output.data(), 1, 4);
  EXPECT_TRUE(AllClose(output, std::vector{kNan, kNan, 2.0F, -kInfinity}, 0));
  ActiveKernels().elementwise->binary(BinaryKind::kMax, inputs, output.data(), 1, 4);
  EXPECT_TRUE(AllClose(output, std::vector{kNan, kNan, 3.0F, 5.0F}, 0));
}

}  // namespace
}  // namespace ortolan::mlas
