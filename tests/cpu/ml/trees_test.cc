#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "base/message.h"
#include "cpu/ml/forest.h"
#include "support/harness.h"

namespace ortolan::test {
namespace {

using cpu::Aggregate;
using cpu::Trees;

constexpr int kFeatures = 4;
constexpr int kTargets = 3;
constexpr double kNumbers[] = {-INFINITY, -2, -1, -0.0, 0, 0.5, 1, 3, INFINITY, NAN};

// A few values only, so that ties, infinities and NaN meet every kind of test. Branches lead to
// any earlier one, which makes the trees deep, uneven and shared.
Trees RandomTrees(std::mt19937& random) {
  constexpr int kLeaves = 20;
  Trees trees;
  trees.sets = {{}, {1}, {3, -2, 0, 0.5, 3}};
  for (int leaf = 0; leaf <= kLeaves; ++leaf) {
    trees.first_vote.push_back(leaf);
    trees.votes.push_back({leaf % kTargets, leaf - 7.0});
  }

  for (int index = 0; index < 60; ++index) {
    const auto link = [&]() -> Trees::Link {
      const int child = index - 1 - static_cast<int>(random() % 3);
      return child >= 0 && random() % 8 != 0 ? child : ~static_cast<int>(random() % kLeaves);
    };
    const auto test = static_cast<Trees::Test>(random() % 7);
    const double threshold = test == Trees::Test::kMember ? random() % 3 : kNumbers[random() % 10];
    trees.branches.push_back({threshold, link(), link(), static_cast<int>(random() % kFeatures),
                              test, random() % 2 == 0});
    if (index % 6 == 5) trees.roots.push_back(index);
  }
  trees.roots.push_back(~3);
  return trees;
}

bool Passes(const Trees& trees, const Trees::Branch& branch, double x) {
  if (std::isnan(x) && branch.missing_is_true) return true;
  const double t = branch.threshold;
  if (branch.test == Trees::Test::kMember) return std::ranges::count(trees.sets[t], x) > 0;
  const bool outcomes[] = {x <= t, (x < t), x >= t, (x > t), x == t, x != t};
  return outcomes[static_cast<int>(branch.test)];
}

template <typename T>
double PlainScore(const Trees& trees, Aggregate aggregate, const T* row, int target) {
  std::vector<double> weights;
  for (Trees::Link link : trees.roots) {
    while (link >= 0) {
      const Trees::Branch& branch = trees.branches[link];
      link = Passes(trees, branch, row[branch.feature]) ? branch.if_true : branch.if_false;
    }
    if (trees.votes[~link].target == target) weights.push_back(trees.votes[~link].weight);
  }

  if (weights.empty()) return 0;
  if (aggregate == Aggregate::kMin) return std::ranges::min(weights);
  if (aggregate == Aggregate::kMax) return std::ranges::max(weights);
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  return aggregate == Aggregate::kSum ? sum : sum / trees.roots.size();
}

template <typename T>
void CheckRandomForest(int seed) {
  constexpr int kRows = 45;
  std::mt19937 random(seed);
  const Trees trees = RandomTrees(random);
  const auto aggregate = static_cast<Aggregate>(seed % 4);
  std::vector<T> rows(kRows * kFeatures);
  for (T& value : rows) value = kNumbers[random() % 10];

  const cpu::Forest<T> forest(trees, kTargets, aggregate);
  std::vector<typename cpu::Forest<T>::Key> keys(forest.KeyCount(kRows));
  std::vector<T> scores(kRows * kTargets);
  forest.Score(rows.data(), kFeatures, kRows, keys.data(), scores.data());

  for (int i = 0; i < kRows * kTargets; ++i) {
    ASSERT_NEAR(scores[i],
                PlainScore(trees, aggregate, &rows[i / kTargets * kFeatures], i % kTargets), 1e-5)
        << "seed " << seed;
  }
}

TEST(Forest, AgreesWithAPlainWalkOnEveryKindOfTest) {
  for (int seed = 0; seed < 40; ++seed) {
    CheckRandomForest<float>(seed);
    CheckRandomForest<double>(seed);
  }
}

// One split at 0.5, with its nodes listed out of order.
std::string Stump(const std::string& op, const std::string& attributes,
                  const std::string& children = "[0,4,0]") {
  return "ai.onnx.ml.TreeEnsemble" + op +
         R"(<nodes_treeids=[2,2,2], nodes_nodeids=[4,7,9], nodes_featureids=[0,0,0],
             nodes_modes=["LEAF","BRANCH_LEQ","LEAF"], nodes_values=[0.0,0.5,0.0],
             nodes_falsenodeids=[0,9,0], nodes_truenodeids=)" +
         children + ", " + attributes + ">";
}

Values Classify(const std::string& attributes) {
  return RunNode(Stump("Classifier", R"(class_treeids=[2,2], class_nodeids=[4,9], class_ids=[0,0],
                                        classlabels_strings=["no","yes"], )" +
                                         attributes),
                 {Floats({2, 1}, {0.5, 1})}, {.outputs = 2});
}

constexpr char kWeights[] =
    "n_targets=1, target_treeids=[2,2], target_nodeids=[9,4], target_ids=[0,0], "
    "target_weights=[2.0,1.0]";

TEST(TreeEnsembleRegressor, FindsNodesInAnyOrder) {
  EXPECT_TRUE(Same(Apply(Stump("Regressor", Message(kWeights, ", base_values=[10.0]")),
                         {Int64s({2, 1}, {0, 1})}),
                   Floats({2, 1}, {11, 12})));
}

TEST(TreeEnsembleRegressor, RefusesBrokenTreesAndNarrowRows) {
  const auto run = [](const std::string& children, const Tensor& x) {
    return [=] { Apply(Stump("Regressor", kWeights, children), {x}); };
  };
  EXPECT_TRUE(FailsWith("tree 2 has no node 5", run("[0,5,0]", Iota({1, 1}))));
  EXPECT_TRUE(FailsWith("feature 0", run("[0,4,0]", Iota({1, 0}))));

  Trees cycle = {.roots = {0}, .branches = {{.if_true = 0, .if_false = 0}}};
  EXPECT_TRUE(FailsWith("cycle", [&] { cpu::Forest<float>(cycle, 1, Aggregate::kSum); }));
}

TEST(TreeEnsembleClassifier, ReadsASinglePositiveScoreAsAProbability) {
  const Values outputs = Classify("class_weights=[0.25,0.75]");
  EXPECT_TRUE(Same(outputs[0], Strings({2}, {"no", "yes"})));
  EXPECT_TRUE(Same(outputs[1], Floats({2, 2}, {0.75, 0.25, 0.25, 0.75})));
}

TEST(TreeEnsembleClassifier, ReadsASingleSignedScoreAsAMargin) {
  const Values outputs = Classify(R"(class_weights=[-1.0,0.25], post_transform="LOGISTIC")");
  EXPECT_TRUE(Same(outputs[0], Strings({2}, {"no", "yes"})));
  EXPECT_TRUE(Near(outputs[1], Floats({2, 2}, {0.7310586, 0.2689414, 0.4378235, 0.5621765})));
}

TEST(TreeEnsembleClassifier, LabelsTwoClassesAsItsProbabilitiesDo) {
  const Values outputs = RunNode(R"(ai.onnx.ml.TreeEnsembleClassifier<
      nodes_treeids=[0], nodes_nodeids=[0], nodes_featureids=[0], nodes_modes=["LEAF"],
      nodes_values=[0.0], nodes_truenodeids=[0], nodes_falsenodeids=[0],
      class_treeids=[0], class_nodeids=[0], class_ids=[0], class_weights=[0.25],
      classlabels_int64s=[0,1], post_transform="LOGISTIC">)",
                                 {Floats({1, 1}, {0})}, {.outputs = 2});
  EXPECT_TRUE(Same(outputs[0], Int64s({1})));
  EXPECT_TRUE(Near(outputs[1], Floats({1, 2}, {0.4378235, 0.5621765})));
}

}  // namespace
}  // namespace ortolan::test
