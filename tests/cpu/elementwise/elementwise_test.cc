#include <cmath>
#include <limits>

#include "support/harness.h"

namespace ortolan::test {
namespace {

constexpr int64_t kLowest = std::numeric_limits<int64_t>::min();
constexpr int64_t kHighest = std::numeric_limits<int64_t>::max();

Tensor List(ElementType type, const std::vector<double>& elements) {
  return Numbers(type, {std::ssize(elements)}, elements);
}

// The element of `tensor` that broadcasting pairs with element `index` of a tensor of `shape`.
double Broadcasted(const Tensor& tensor, const Extents& shape, int64_t index) {
  const Extents strides = BroadcastStrides(tensor.shape(), RowMajorStrides(tensor.shape()), shape);
  int64_t offset = 0;
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    offset += index % shape[axis] * strides[axis];
  }
  return tensor.Number(offset);
}

TEST(Elementwise, BroadcastsEitherInputAlongAnyAxes) {
  for (const Extents& shape : {Extents{2, 3, 5}, Extents{3, 70, 67}, Extents{2, 2, 9000}}) {
    for (int repeated = 0; repeated < 8; ++repeated) {
      Extents small_shape = shape;
      for (int axis = 0; axis < 3; ++axis) {
        small_shape[axis] = repeated >> axis & 1 ? 1 : shape[axis];
      }

      for (const ElementType type : {kFloat32, kInt32}) {
        const Tensor whole = Iota(shape, type);
        const Tensor small = Iota(small_shape, type);
        std::vector<double> difference;
        for (int64_t i = 0; i < whole.size(); ++i) {
          difference.push_back(i - Broadcasted(small, shape, i));
        }

        ASSERT_TRUE(Same(Apply("Sub", {whole, small}), Numbers(type, shape, difference)));
        for (double& element : difference) element = 0 - element;
        ASSERT_TRUE(Same(Apply("Sub", {small, whole}), Numbers(type, shape, difference)));
      }
    }
  }
}

TEST(Elementwise, TakesScalarsAndEmptyTensorsButNoMismatch) {
  EXPECT_TRUE(Same(Apply("Div", {Floats({}, {1}), Floats({}, {4})}), Floats({}, {0.25})));
  EXPECT_TRUE(Same(Apply("Add", {Iota({0, 1}), Iota({3})}), Iota({0, 3})));
  EXPECT_TRUE(FailsWith("broadcast", [] { Apply("Add", {Iota({2}), Iota({3})}); }));
}

TEST(Elementwise, KeepsTheLayoutOfItsInput) {
  const TestModel model(R"(g (float[1,5,6,8] x, float[8,1,1] b) => (y) {
    image = Transpose<perm=[0,3,1,2]>(x)
    flags = Less(b, image)
    chosen = Where(flags, image, b)
    y = Transpose<perm=[0,2,3,1]>(chosen)
  })");
  EXPECT_EQ(model.Calls({Iota({1, 5, 6, 8}), Iota({8, 1, 1})}), "Less Where");
}

// The Reshape is dropped only if the load can prove that (N * 2 - N, 6 * 4 / 2 - 6) is (N, 6).
TEST(Elementwise, PassesOnWhatIsKnownOfShapes) {
  const std::string text = R"(g (float[N,6] x) => (y) <int64[2] a = {2, 4}, int64[2] b = {1, 2}> {
    shape = Shape(x)
    scaled = Mul(shape, a)
    divided = Div(scaled, b)
    same = Sub(divided, shape)
    root = Sqrt(x)
    reshaped = Reshape(root, same)
    y = Neg(reshaped)
  })";
  EXPECT_EQ(CheckRewrite(text, {Iota({4, 6})}), "ortolan.Chain");
}

TEST(Arithmetic, IntegersWrapAroundAndKeepAllTheirBits) {
  EXPECT_TRUE(Same(Apply("Add", {List(kUint8, {200}), List(kUint8, {100})}), List(kUint8, {44})));
  EXPECT_TRUE(
      Same(Apply("Mul", {List(kUint16, {65535}), List(kUint16, {65535})}), List(kUint16, {1})));
  EXPECT_TRUE(Same(Apply("Add", {Int64s({kHighest}), Int64s({1})}), Int64s({kLowest})));
  EXPECT_TRUE(Same(Apply("Div", {Int64s({kHighest, -7, kLowest}), Int64s({1, 2, -1})}),
                   Int64s({kHighest, -3, kLowest})));
  EXPECT_TRUE(Same(Apply("Max", {Int64s({kHighest}), Int64s({kHighest - 1})}), Int64s({kHighest})));
  EXPECT_TRUE(Same(Apply("Abs", {Int64s({1 - kHighest, 3})}), Int64s({kHighest - 1, 3})));
}

TEST(Arithmetic, IntegerDivisionByZeroIsAnError) {
  for (const char* op : {"Div", "Mod"}) {
    EXPECT_TRUE(FailsWith("divided by zero", [&] { Apply(op, {Int64s({1}), Int64s({0})}); }));
  }
}

TEST(Arithmetic, TakesAnyNumberOfInputs) {
  for (const int count : {1, 3, 7, 8, 20}) {
    Values inputs(count, Floats({2}, {1, 3}));
    inputs.back() = Floats({2, 1}, {1.0 + count, 1.0 + 2 * count});
    const Tensor mean = Apply("Mean", inputs);
    EXPECT_EQ(mean.Number(0), 2);
    EXPECT_NEAR(mean.Number(mean.size() - 1), 5 - 2.0 / count, 1e-6);
  }
}

TEST(Arithmetic, MinAndMaxPassOnNan) {
  for (const ElementType type : {kFloat16, kFloat32, kFloat64}) {
    const Values inputs = {List(type, {kNan, 1, 2}), List(type, {1, kNan, 3})};
    EXPECT_TRUE(Same(Apply("Min", inputs), List(type, {kNan, kNan, 2})));
    EXPECT_TRUE(Same(Apply("Max", inputs), List(type, {kNan, kNan, 3})));
  }
}

TEST(Mod, TakesTheSignOfTheDivisorOrOfTheDividend) {
  const Values inputs = {Int64s({7, -7, 7, -7, kLowest}), Int64s({3, 3, -3, -3, -1})};
  EXPECT_TRUE(Same(Apply("Mod", inputs), Int64s({1, 2, -2, -1, 0})));
  EXPECT_TRUE(Same(Apply("Mod<fmod=1>", inputs), Int64s({1, -1, 1, -1, 0})));
  EXPECT_TRUE(Same(Apply("Mod", {Floats({2}, {-1.5, 1}), Floats({2}, {2, 0})}, {.opset = 28}),
                   Floats({2}, {0.5, kNan})));
}

TEST(Pow, AgreesWithTheLibraryWhateverTheExponent) {
  for (const double power : {2.0, 3.0, 0.5, -0.5, 0.0, -1.0, 1.7}) {
    const Tensor expected = Floats({2}, {std::pow(2.5, power), std::pow(-2.0, power)});
    EXPECT_TRUE(Near(Apply("Pow", {Floats({2}, {2.5, -2}), Floats({}, {power})}), expected));
  }
  EXPECT_TRUE(Same(Apply("Pow", {Floats({1}, {-1}), Int64s({16777217})}), Floats({1}, {-1})));
}

TEST(Pow, IsExactOnIntegers) {
  EXPECT_TRUE(Same(Apply("Pow", {Int64s({3, 2, -1}), Int64s({39, -1, -3})}),
                   Int64s({4052555153018976267, 0, -1})));
  EXPECT_TRUE(Same(Apply("Pow", {Int64s({3, 10, 2}), Floats({3}, {39, 0.5, 99})}),
                   Int64s({4052555153018976267, 3, kHighest})));
}

TEST(Unary, Float32AgreesWithFloat64) {
  const Tensor x = Random({3, 37}, 1, -4, 4);
  for (const char* op : {"Abs",
                         "Atan",
                         "Ceil",
                         "Celu<alpha=2.0>",
                         "Cos",
                         "Elu<alpha=2.0>",
                         "Erf",
                         "Exp",
                         "Expm1",
                         "Floor",
                         "Gelu",
                         "Gelu<approximate=\"tanh\">",
                         "HardSigmoid",
                         "HardSwish",
                         "LeakyRelu",
                         "Log",
                         "Log1p",
                         "Mish",
                         "Neg",
                         "Reciprocal",
                         "Relu",
                         "Round",
                         "Selu",
                         "Shrink<bias=1.0>",
                         "Sigmoid",
                         "Sign",
                         "Sin",
                         "Softplus",
                         "Softsign",
                         "Sqrt",
                         "Swish<alpha=1.5>",
                         "Tanh",
                         "ThresholdedRelu"}) {
    const Tensor precise = Apply(op, {x.ConvertedTo(kFloat64)}, {.opset = 29});
    EXPECT_TRUE(Near(Apply(op, {x}, {.opset = 29}), precise.ConvertedTo(kFloat32), 2e-6)) << op;
  }
}

TEST(Unary, GatedAndBiasedFormsMatchTheirParts) {
  const Tensor a = Random({2, 5}, 1);
  const Tensor b = Random({2, 5}, 2);
  const Tensor bias = Random({5}, 3);
  const ModelSetup newest = {.opset = 29};

  EXPECT_TRUE(Same(Apply("GeGLU", {a, b}, newest), Apply("Mul", {Apply("Gelu", {a}), b})));
  EXPECT_TRUE(
      Same(Apply("SwiGLU", {a, b}, newest), Apply("Mul", {Apply("Swish", {a}, newest), b})));
  EXPECT_TRUE(
      Same(Apply("com.microsoft.BiasGelu", {a, bias}), Apply("Gelu", {Apply("Add", {a, bias})})));
  EXPECT_TRUE(Same(Apply("com.microsoft.FastGelu", {a}), Apply("Gelu<approximate=\"tanh\">", {a})));
  EXPECT_TRUE(
      Same(Apply("com.microsoft.QuickGelu", {a}), Apply("Swish<alpha=1.702>", {a}, newest)));
}

TEST(Clip, TakesEitherBoundAndLetsTheUpperOneWin) {
  for (const ElementType type : {kFloat32, kFloat64, kInt8}) {
    const Tensor x = List(type, {-5, 0, 5});
    const auto bound = [&](double value) { return Numbers(type, {}, {value}); };
    EXPECT_TRUE(Same(Apply("Clip", {x}), x));
    EXPECT_TRUE(Same(Apply("Clip", {x, bound(-1)}), List(type, {-1, 0, 5})));
    EXPECT_TRUE(Same(Apply("Clip", {x, {}, bound(1)}), List(type, {-5, 0, 1})));
    EXPECT_TRUE(Same(Apply("Clip", {x, bound(3), bound(2)}), List(type, {2, 2, 2})));
  }
  EXPECT_TRUE(Same(Apply("Clip", {Floats({}, {kNan}), Floats({1}, {0})}), Floats({}, {kNan})));
}

TEST(PRelu, BroadcastsBothWays) {
  EXPECT_TRUE(Same(Apply("PRelu", {Floats({2, 2}, {-1, 1, -2, 2}), Floats({2, 1}, {3, 4})}),
                   Floats({2, 2}, {-3, 1, -8, 2})));
  EXPECT_TRUE(Same(Apply("PRelu", {Floats({2, 1}, {-1, 1}), Floats({1, 1, 2}, {3, 4})}),
                   Floats({1, 2, 2}, {-3, -4, 1, 1})));
}

TEST(Comparison, NanIsUnorderedAndIntegersAreExact) {
  const Values inputs = {Floats({4}, {1, 2, 3, kNan}), Floats({4}, {2, 2, 2, kNan})};
  EXPECT_TRUE(Same(Apply("Less", inputs), List(kBool, {1, 0, 0, 0})));
  EXPECT_TRUE(Same(Apply("LessOrEqual", inputs), List(kBool, {1, 1, 0, 0})));
  EXPECT_TRUE(Same(Apply("Equal", inputs), List(kBool, {0, 1, 0, 0})));
  EXPECT_TRUE(Same(Apply("GreaterOrEqual", inputs), List(kBool, {0, 1, 1, 0})));
  EXPECT_TRUE(
      Same(Apply("Greater", {Int64s({kHighest}), Int64s({kHighest - 1})}), List(kBool, {1})));
  EXPECT_TRUE(
      Same(Apply("Equal", {Strings({2}, {"a", "b"}), Strings({}, {"b"})}), List(kBool, {0, 1})));
}

TEST(Comparison, FindsNanAndEitherInfinity) {
  for (const ElementType type : {kFloat16, kFloat64}) {
    const Tensor x = List(type, {kNan, kInfinity, -kInfinity, 1});
    EXPECT_TRUE(Same(Apply("IsNaN", {x}), List(kBool, {1, 0, 0, 0})));
    EXPECT_TRUE(Same(Apply("IsInf", {x}), List(kBool, {0, 1, 1, 0})));
    EXPECT_TRUE(Same(Apply("IsInf<detect_positive=0>", {x}), List(kBool, {0, 0, 1, 0})));
  }
}

TEST(Logic, WorksOnBoolsAndOnBits) {
  const Values flags = {List(kBool, {0, 0, 1, 1}), List(kBool, {0, 1, 0, 1})};
  EXPECT_TRUE(Same(Apply("And", flags), List(kBool, {0, 0, 0, 1})));
  EXPECT_TRUE(Same(Apply("Xor", flags), List(kBool, {0, 1, 1, 0})));
  EXPECT_TRUE(Same(Apply("Not", {flags[0]}), List(kBool, {1, 1, 0, 0})));
  EXPECT_TRUE(Same(Apply("BitwiseOr", {Int64s({kLowest}), Int64s({kHighest})}), Int64s({-1})));
  EXPECT_TRUE(Same(Apply("BitwiseNot", {List(kInt8, {5})}), List(kInt8, {-6})));
}

TEST(BitShift, ShiftsEveryBitOutWhereTheDistanceIsTooLarge) {
  const Values inputs = {List(kInt8, {-8, -8, 8, 64}), List(kInt8, {1, 8, -1, 1})};
  EXPECT_TRUE(Same(Apply("BitShift<direction=\"RIGHT\">", inputs, {.opset = 28}),
                   List(kInt8, {-4, -1, 0, 32})));
  EXPECT_TRUE(Same(Apply("BitShift<direction=\"LEFT\">", inputs, {.opset = 28}),
                   List(kInt8, {-16, 0, 0, -128})));
}

TEST(Where, BroadcastsAllThreeInputsOfAnyType) {
  const Tensor choice = Numbers(kBool, {2, 1}, {1, 0});
  EXPECT_TRUE(Same(Apply("Where", {choice, Floats({2}, {1, 2}), Floats({}, {kNan})}),
                   Floats({2, 2}, {1, 2, kNan, kNan})));
  EXPECT_TRUE(Same(Apply("Where", {choice, Strings({}, {"a"}), Strings({}, {"b"})}),
                   Strings({2, 1}, {"a", "b"})));
}

TEST(Where, RepeatsElementsOfEveryWidthAlongLongRows) {
  constexpr int64_t kColumns = 150;
  const Tensor choice = Random({kColumns}, 1, 0, 2, kUint8).ConvertedTo(kBool);
  for (const ElementType type : {kUint8, kInt16, kInt32, kFloat64, kComplex128}) {
    const auto drawn = [&](const Extents& shape, int seed) {
      const Tensor bytes =
          Random({static_cast<int64_t>(ByteSize(type, shape))}, seed, 0, 64, kUint8);
      return Tensor(type, shape, bytes.mutable_data(), bytes.storage());
    };
    const Tensor column = drawn({3, 1}, 2);
    const Tensor one = drawn({}, 3);
    const Tensor whole = Int64s({3, kColumns});
    EXPECT_TRUE(Identical(
        Apply("Where", {choice, column, one}),
        Apply("Where", {choice, Apply("Expand", {column, whole}), Apply("Expand", {one, whole})})));
  }
}

TEST(Clip, TakesTheLargestFiniteNumberForAnAbsentBound) {
  const double most = std::numeric_limits<float>::max();
  const Tensor x = Floats({2}, {-kInfinity, kInfinity});
  EXPECT_TRUE(Same(Apply("Clip<min=0.0>", {x}, {.opset = 9}), Floats({2}, {0, most})));
  EXPECT_TRUE(Same(Apply("Clip", {x, {}, Floats({}, {1})}), Floats({2}, {-most, 1})));
}

TEST(Tanh, HasEveryDigitOfAFloat64) {
  std::vector<double> points = {0, 1e-300, -1e-9, 19, 700, -1e300, kInfinity};
  for (int step = -2000; step < 2000; ++step) points.push_back(step * 0.00737);

  const Tensor results = Apply("Tanh", {List(kFloat64, points)});
  for (size_t i = 0; i < points.size(); ++i) {
    EXPECT_NEAR(results.data<double>()[i], std::tanh(points[i]),
                std::abs(std::tanh(points[i])) * 1e-15);
  }
  EXPECT_TRUE(Same(Apply("Tanh", {List(kFloat64, {kNan})}), List(kFloat64, {kNan})));
}

TEST(Mod, OfFloatsIsExact) {
  std::vector<double> dividends = {-0.0, 1e300, 5, kInfinity, 1, 0.3};
  std::vector<double> divisors = {2, 3, kInfinity, 2, 0, 0.1};
  for (int step = 1; step < 500; ++step) {
    divisors.push_back(step % 2 == 0 ? 0.1 : -1e-7 * step);
    dividends.push_back(divisors.back() * std::pow(-1.07, step));
    divisors.push_back(0.1);
    dividends.push_back(0.1 * step);
  }

  std::vector<double> expected;
  std::ranges::transform(dividends, divisors, std::back_inserter(expected),
                         [](double a, double b) { return std::fmod(a, b); });
  EXPECT_TRUE(Same(Apply("Mod<fmod=1>", {List(kFloat64, dividends), List(kFloat64, divisors)}),
                   List(kFloat64, expected)));
}

TEST(Div, OfManyIntegersIsExactUpToTheirLimits) {
  const Tensor a = Random({999}, 1, INT32_MIN, INT32_MAX, kInt32);
  const Tensor b = Random({999}, 2, 1, 70000, kInt32);
  a.mutable_data<int32_t>()[7] = INT32_MIN;
  b.mutable_data<int32_t>()[7] = -1;

  const Tensor wide = Apply("Div", {a.ConvertedTo(kInt64), b.ConvertedTo(kInt64)});
  EXPECT_TRUE(Same(Apply("Div", {a, b}), wide.ConvertedTo(kInt32)));
  b.mutable_data<int32_t>()[500] = 0;
  EXPECT_TRUE(FailsWith("divided by zero", [&] { Apply("Div", {a, b}); }));
}

}  // namespace
}  // namespace ortolan::test
