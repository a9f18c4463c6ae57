// Support vector machines. Each row is compared with every support vector, and a matrix product
// weighs those similarities.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "cpu/ml/linear_models.h"
#include "mlas/vector/distances.h"
#include "mlas/vector/elementwise.h"

namespace ortolan::cpu {
namespace {

// The machine's kernel function.
class Similarity {
 public:
  Similarity(const Node& node, int64_t count)
      : kind_(node.Choice<Kind>("kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"})) {
    const std::span<const float> parameters = node.Floats("kernel_params");
    if (parameters.size() == 3) {
      gamma_ = parameters[0];
      offset_ = parameters[1];
      degree_ = parameters[2];
    } else if (!parameters.empty()) {
      Fail("kernel_params must be gamma, coef0 and degree, but is ", parameters);
    }

    mlas::RightMatrix vectors = ColumnsOf(node, "support_vectors", count);
    features_ = static_cast<int64_t>(vectors.depth);
    stride_ = (count + kBlock - 1) / kBlock * kBlock;
    if (kind_ == Kind::kRadial) {
      blocks_ = Tensor::List(InBlocks(vectors));
    } else {
      if (kind_ != Kind::kLinear) vectors.scale = gamma_;
      products_.emplace(vectors, std::vector<float>(count, kind_ == Kind::kLinear ? 0 : offset_));
    }
  }

  int64_t features() const { return features_; }
  int64_t stride() const { return stride_; }

  // Writes [rows][stride()] similarities.
  void Measure(const float* input, int64_t rows, float* output) const {
    if (products_) products_->Apply(input, features_, rows, output, stride_);

    for (int64_t row = 0; row < rows; ++row, input += features_, output += stride_) {
      if (kind_ == Kind::kRadial) {
        mlas::ActiveKernels().distances->squared_distances(input, blocks_.data<float>(), features_,
                                                           stride_ / kBlock, -gamma_, output);
        mlas::Activate({mlas::ActivationKind::kExp}, output, output, stride_);
      } else if (kind_ == Kind::kSigmoid) {
        mlas::Activate({mlas::ActivationKind::kTanh}, output, output, products_->outputs());
      } else if (kind_ == Kind::kPolynomial) {
        Raise({output, static_cast<size_t>(products_->outputs())});
      }
    }
  }

 private:
  enum class Kind { kLinear, kPolynomial, kRadial, kSigmoid };
  static constexpr int64_t kBlock = mlas::kDistanceBlock;

  std::vector<float> InBlocks(const mlas::RightMatrix& vectors) const {
    std::vector<float> blocks(stride_ * features_);
    for (size_t vector = 0; vector < vectors.columns; ++vector) {
      for (int64_t feature = 0; feature < features_; ++feature) {
        blocks[(vector / kBlock * features_ + feature) * kBlock + vector % kBlock] =
            vectors.data[vector * features_ + feature];
      }
    }
    return blocks;
  }

  void Raise(std::span<float> values) const {
    if (degree_ == 2 || degree_ == 3) {
      for (float& x : values) x *= degree_ == 2 ? x : x * x;
    } else {
      for (float& x : values) x = std::pow(x, degree_);
    }
  }

  Kind kind_;
  float gamma_ = 0;
  float offset_ = 0;
  float degree_ = 0;
  int64_t features_ = 0;
  int64_t stride_ = 0;
  Tensor blocks_;
  std::optional<AffineMap> products_;
};

class SvmRegressor final : public RowModel {
 public:
  explicit SvmRegressor(const Node& node)
      : RowModel(node),
        similarity_(node, node.Int("n_supports")),
        weights_(ColumnsOf(node, "coefficients", 1), node.Floats("rho")) {
    if (weights_.inputs() != node.Int("n_supports")) {
      Fail("there are ", weights_.inputs(), " coefficients for ", node.Int("n_supports"),
           " vectors");
    }
  }

 private:
  Sizes sizes() const override {
    const int64_t features = similarity_.features();
    return {features, 1, similarity_.stride(), features * similarity_.stride()};
  }

  void Predict(const Frame&, const Block& block) const override {
    similarity_.Measure(block.input, block.rows, block.scratch);
    weights_.Apply(block.scratch, similarity_.stride(), block.rows, block.scores, 1);
  }

  Similarity similarity_;
  AffineMap weights_;
};

// Turns the chances that class i beats class j, at odds[i * classes + j], into one probability for
// each class. This is the second method of Wu, Lin and Weng, stopped where LIBSVM stops it:
// minimize p'Qp over one coordinate at a time. `work` holds classes * (classes + 1) floats.
void CouplePairs(const float* odds, int64_t classes, float* work, float* probabilities) {
  float* gradient = work;
  float* matrix = work + classes;
  for (int64_t i = 0; i < classes; ++i) {
    float diagonal = 0;
    for (int64_t j = 0; j < classes; ++j) {
      if (j == i) continue;
      const float loss = odds[j * classes + i];
      matrix[i * classes + j] = -loss * odds[i * classes + j];
      diagonal += loss * loss;
    }
    matrix[i * classes + i] = diagonal;
    probabilities[i] = 1.0F / classes;
  }

  constexpr int64_t kMostRounds = 100;
  const float tolerance = 0.005F / classes;
  for (int64_t round = 0; round < kMostRounds; ++round) {
    float objective = 0;
    for (int64_t i = 0; i < classes; ++i) {
      gradient[i] = 0;
      for (int64_t j = 0; j < classes; ++j) {
        gradient[i] += matrix[i * classes + j] * probabilities[j];
      }
      objective += probabilities[i] * gradient[i];
    }
    const auto is_level = [&](float slope) { return std::abs(slope - objective) < tolerance; };
    if (std::all_of(gradient, gradient + classes, is_level)) return;

    for (int64_t i = 0; i < classes; ++i) {
      const float* row = matrix + i * classes;
      const float step = (objective - gradient[i]) / row[i];
      const float shrink = 1 / (1 + step);
      probabilities[i] += step;
      objective = (objective + step * (step * row[i] + 2 * gradient[i])) * shrink * shrink;
      for (int64_t j = 0; j < classes; ++j) {
        gradient[j] = (gradient[j] + step * row[j]) * shrink;
        probabilities[j] *= shrink;
      }
    }
  }
}

// Each pair of classes holds a contest, and the label is the class with the most wins. The scores
// are the contests' margins or, if the model is calibrated, the classes' probabilities.
class SvmClassifier final : public RowModel {
 public:
  SvmClassifier(const Node& node, int64_t vectors)
      : RowModel(node, ClassLabels(node)),
        similarity_(node, vectors),
        classes_(labels().count()),
        pairs_(classes_ * (classes_ - 1) / 2),
        rho_(ReadPairs(node, "rho")) {
    if (!node.Floats("prob_a").empty()) {
      slopes_ = ReadPairs(node, "prob_a");
      shifts_ = ReadPairs(node, "prob_b");
    }

    const Extents counts = node.Ints("vectors_per_class");
    mlas::RightMatrix part = ColumnsOf(node, "coefficients", classes_ - 1);
    if (std::ssize(counts) != classes_ || static_cast<int64_t>(part.depth) != vectors) {
      Fail("vectors_per_class ", counts, " does not fit the labels and the coefficients");
    }
    for (const int64_t count : counts) {
      part.depth = count;
      weights_.emplace_back(part, std::span<const float>());
      part.data += count;
    }
  }

 private:
  std::vector<float> ReadPairs(const Node& node, std::string_view name) const {
    const std::span<const float> values = node.Floats(name);
    if (std::ssize(values) != pairs_) {
      Fail(name, " has ", values.size(), " values, but needs ", pairs_);
    }
    return {values.begin(), values.end()};
  }

  int64_t score_count() const { return slopes_.empty() ? std::max<int64_t>(pairs_, 2) : classes_; }

  Sizes sizes() const override {
    const int64_t features = similarity_.features();
    return {features, score_count(), similarity_.stride() + 3 * classes_ * (classes_ + 1),
            (features + classes_) * similarity_.stride()};
  }

  // A class's vectors add one term to each of its contests: sums are [row][class][opponent].
  void Predict(const Frame& frame, const Block& block) const override {
    const int64_t row_sums = classes_ * (classes_ - 1);
    const float* similarities = block.scratch;
    float* sums = block.scratch + block.rows * similarity_.stride();
    similarity_.Measure(block.input, block.rows, block.scratch);

    for (int64_t label = 0; label < classes_; ++label) {
      weights_[label].Apply(similarities, similarity_.stride(), block.rows,
                            sums + label * (classes_ - 1), row_sums);
      similarities += weights_[label].inputs();
    }
    for (int64_t row = 0; row < block.rows; ++row) {
      const int64_t winner = HoldContests(sums + row * row_sums, sums + block.rows * row_sums,
                                          block.scores + row * score_count());
      labels().Write(frame, block.first + row, winner);
    }
  }

  int64_t HoldContests(const float* sums, float* work, float* scores) const {
    constexpr float kLeastChance = 1e-7F;
    float* wins = work;
    float* odds = wins + classes_;
    std::fill_n(wins, classes_, 0);

    for (int64_t i = 0, pair = 0; i < classes_; ++i) {
      for (int64_t j = i + 1; j < classes_; ++j, ++pair) {
        const float margin =
            sums[i * (classes_ - 1) + j - 1] + sums[j * (classes_ - 1) + i] + rho_[pair];
        ++wins[margin > 0 ? i : j];
        if (slopes_.empty()) {
          scores[pair] = margin;
          continue;
        }

        const float chance = 1 / (1 + std::exp(margin * slopes_[pair] + shifts_[pair]));
        odds[i * classes_ + j] = std::clamp(chance, kLeastChance, 1 - kLeastChance);
        odds[j * classes_ + i] = 1 - odds[i * classes_ + j];
      }
    }

    if (!slopes_.empty()) {
      CouplePairs(odds, classes_, odds + classes_ * classes_, scores);
    } else if (pairs_ == 1) {
      scores[1] = scores[0];
      scores[0] = -scores[1];
    }
    return std::max_element(wins, wins + classes_) - wins;
  }

  Similarity similarity_;
  int64_t classes_;
  int64_t pairs_;
  std::vector<float> rho_;
  std::vector<float> slopes_;
  std::vector<float> shifts_;
  std::vector<AffineMap> weights_;  // For each class.
};

std::unique_ptr<Operator> MakeSvmRegressor(const Node& node) {
  return node.Int("n_supports", 0) == 0 ? MakeLinearRegressor(node) : Make<SvmRegressor>(node);
}

std::unique_ptr<Operator> MakeSvmClassifier(const Node& node) {
  const Extents counts = node.IntsIn("vectors_per_class", kNotNegative);
  const int64_t vectors = std::accumulate(counts.begin(), counts.end(), int64_t{0});
  if (vectors == 0) return MakeLinearClassifier(node);
  return std::make_unique<SvmClassifier>(node, vectors);
}

}  // namespace

OperatorRows SupportVectorOperators() {
  static constexpr OperatorRow kRows[] = {
      {"ai.onnx.ml.SVMClassifier", MakeSvmClassifier},
      {"ai.onnx.ml.SVMRegressor", MakeSvmRegressor},
  };
  return kRows;
}

}  // namespace ortolan::cpu
