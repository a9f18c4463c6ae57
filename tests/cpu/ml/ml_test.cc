#include <cmath>

#include "support/harness.h"

namespace ortolan::test {
namespace {

Tensor Ml(const std::string& node, const Values& inputs) {
  return Apply("ai.onnx.ml." + node, inputs);
}

Values Classify(const std::string& node, const Tensor& rows) {
  return RunNode("ai.onnx.ml." + node, {rows}, {.outputs = 2});
}

TEST(LinearRegressor, HasARowOfCoefficientsForEachTarget) {
  const std::string node =
      "LinearRegressor<targets=2, coefficients=[1.0,2.0,3.0,4.0], intercepts=[0.5,0.0]>";
  EXPECT_TRUE(Near(Ml(node, {Int64s({1, 2}, {1, 10})}), Floats({1, 2}, {21.5, 43})));
  EXPECT_TRUE(FailsWith("takes 2 features", [&] { Ml(node, {Iota({1, 3})}); }));
}

TEST(LinearClassifier, LabelsTheLargestScore) {
  const Values outputs = Classify(
      R"(LinearClassifier<coefficients=[1.0,0.0,-1.0], classlabels_ints=[5,6,7], post_transform="SOFTMAX_ZERO">)",
      Floats({2, 1}, {std::log(3) / 2, -100}));
  EXPECT_TRUE(Same(outputs[0], Int64s({5, 7})));
  EXPECT_TRUE(Near(outputs[1], Floats({2, 3}, {0.75, 0, 0.25, 0, 0, 1})));
}

TEST(SvmRegressor, HasEveryKernelFunction) {
  const auto predict = [](const std::string& kernel) {
    return Ml(
        "SVMRegressor<n_supports=2, support_vectors=[1.0,3.0], coefficients=[2.0,-1.0], "
        "rho=[1.0], kernel_params=[0.5,1.0,2.0], kernel_type=\"" +
            kernel + "\">",
        {Floats({1, 1}, {1})});
  };
  EXPECT_TRUE(Near(predict("LINEAR"), Floats({1, 1}, {0})));
  EXPECT_TRUE(Near(predict("POLY"), Floats({1, 1}, {-0.75})));
  EXPECT_TRUE(Near(predict("RBF"), Floats({1, 1}, {3 - std::exp(-2)})));
  EXPECT_TRUE(Near(predict("SIGMOID"), Floats({1, 1}, {2 * std::tanh(1.5) - std::tanh(2.5) + 1})));
}

TEST(SvmClassifier, LabelsTheClassThatWinsMostContests) {
  const std::string machine = R"(SVMClassifier<classlabels_strings=["a","b","c"],
      vectors_per_class=[1,1,1], support_vectors=[0.0,100.0,200.0], kernel_type="RBF",
      kernel_params=[1.0,0.0,0.0], coefficients=[1.0,-1.0,-1.0,1.0,1.0,-1.0], rho=[0.0,0.0,0.0])";
  const Values margins = Classify(machine + ">", Floats({2, 1}, {100, 200}));
  EXPECT_TRUE(Same(margins[0], Strings({2}, {"b", "c"})));
  EXPECT_TRUE(Near(margins[1], Floats({2, 3}, {-1, 0, 1, 0, -1, -1})));

  // Odds of 3 to 1 against each of two equal opponents.
  const Values chances =
      Classify(machine + ", prob_a=[-1.0986123,-1.0986123,-1.0986123], prob_b=[0.0,0.0,0.0]>",
               Floats({1, 1}, {100}));
  EXPECT_TRUE(Near(chances[1], Floats({1, 3}, {0.2, 0.6, 0.2}), 0.005));
}

TEST(Features, AreScaledImputedAndNormalized) {
  const Tensor x = Floats({2, 2}, {3, -4, 0, 0});
  EXPECT_TRUE(
      Same(Ml("Scaler<offset=[1.0,0.0], scale=[2.0]>", {x}), Floats({2, 2}, {4, -8, -2, 0})));
  EXPECT_TRUE(
      Same(Ml("Imputer<imputed_value_floats=[7.0,8.0]>", {x}), Floats({2, 2}, {3, -4, 7, 8})));
  EXPECT_TRUE(Near(Ml(R"(Normalizer<norm="L2">)", {x}), Floats({2, 2}, {0.6, -0.8, 0, 0})));
  EXPECT_TRUE(Same(Ml("Binarizer", {x}), Floats({2, 2}, {1, 0, 0, 0})));
  EXPECT_TRUE(FailsWith("3 scales", [&] { Ml("Scaler<scale=[1.0,2.0,3.0]>", {x}); }));
}

TEST(Features, AreSelectedAndJoined) {
  EXPECT_TRUE(Same(Ml("ArrayFeatureExtractor", {Strings({2}, {"a", "b"}), Int64s({1, 1, 0})}),
                   Strings({1, 3}, {"b", "b", "a"})));
  EXPECT_TRUE(FailsWith("index 2", [] { Ml("ArrayFeatureExtractor", {Iota({2}), Int64s({2})}); }));
  EXPECT_TRUE(Same(Ml("FeatureVectorizer<inputdimensions=[3,1]>", {Iota({2, 2}), Iota({2, 2})}),
                   Floats({2, 4}, {0, 1, 0, 0, 2, 3, 0, 2})));
}

TEST(Categories, MapInBothDirectionsWithADefault) {
  const std::string mapper = R"(CategoryMapper<cats_strings=["a","b"], cats_int64s=[4,2]>)";
  EXPECT_TRUE(Same(Ml(mapper, {Strings({2}, {"b", "z"})}), Int64s({2, -1})));
  EXPECT_TRUE(Same(Ml(mapper, {Int64s({4, 0})}), Strings({2}, {"a", "_Unused"})));
  EXPECT_TRUE(Same(Ml("LabelEncoder<keys_floats=[0.0,0.1,0.1], values_int64s=[1,2,3]>",
                      {Floats({3}, {-0.0, 0.1, NAN})}),
                   Int64s({1, 3, -1})));
}

TEST(OneHotEncoder, GivesZerosOrFailsOnAnUnknownCategory) {
  const Tensor x = Floats({2}, {7, 8});
  EXPECT_TRUE(Same(Ml("OneHotEncoder<cats_int64s=[3,7]>", {x}), Floats({2, 2}, {0, 1, 0, 0})));
  EXPECT_TRUE(
      FailsWith("no category", [&] { Ml("OneHotEncoder<cats_int64s=[3,7], zeros=0>", {x}); }));
}

TEST(Maps, BecomeRows) {
  const auto run = [](const std::string& node) {
    return TestModel("g (map(int64, float) x) => (y) { y = ai.onnx.ml." + node + "(x) }")
        .Run({Value::Map(Int64s({2, 0}), Floats({2}, {5, 6}))})[0];
  };
  EXPECT_TRUE(Same(run("DictVectorizer<int64_vocabulary=[9,2]>"), Floats({1, 2}, {0, 5})));
  EXPECT_TRUE(Same(run(R"(CastMap<cast_to="TO_INT64">)"), Int64s({1, 2}, {6, 5})));
  EXPECT_TRUE(Same(run(R"(CastMap<map_form="SPARSE", max_map=4>)"), Floats({1, 4}, {6, 0, 5, 0})));
}

TEST(ZipMap, MakesAMapWithSortedKeysForEachRow) {
  const Tensor keys = Strings({2}, {"a", "b"});
  EXPECT_TRUE(
      Same(RunNode(R"(ai.onnx.ml.ZipMap<classlabels_strings=["b","a"]>)", {Iota({2, 2})})[0],
           Value::Sequence(
               {Value::Map(keys, Floats({2}, {1, 0})), Value::Map(keys, Floats({2}, {3, 2}))})));
}

}  // namespace
}  // namespace ortolan::test
