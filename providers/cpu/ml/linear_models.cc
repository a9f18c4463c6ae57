// Linear models, and support vector machines that are given as one.
#include "cpu/ml/linear_models.h"

#include <algorithm>

#include "base/threads/parallel.h"

namespace ortolan::cpu {
namespace {

// A machine has one intercept for all of its scores.
AffineMap ReadMap(const Node& node, int64_t scores) {
  const mlas::RightMatrix matrix = ColumnsOf(node, "coefficients", scores);
  const std::span<const float> rho = node.Floats("rho");
  if (rho.empty()) return {matrix, node.Floats("intercepts")};
  return {matrix, std::vector<float>(scores, rho[0])};
}

class LinearRegressor final : public RowModel {
 public:
  explicit LinearRegressor(const Node& node)
      : RowModel(node), map_(ReadMap(node, node.Int("targets", 1))) {}

 private:
  Sizes sizes() const override {
    return {map_.inputs(), map_.outputs(), 0, map_.inputs() * map_.outputs()};
  }

  void Predict(const Frame&, const Block& block) const override {
    map_.Apply(block.input, map_.inputs(), block.rows, block.scores, map_.outputs());
  }

  AffineMap map_;
};

// Two classes may have a single score, which is that of the second.
class LinearClassifier final : public RowModel {
 public:
  explicit LinearClassifier(const Node& node)
      : RowModel(node, ClassLabels(node)),
        map_(ReadMap(node, HasSingleScore(node) ? 1 : labels().count())) {}

 private:
  bool HasSingleScore(const Node& node) const {
    return labels().count() == 2 && node.Floats("intercepts").size() == 1;
  }

  Sizes sizes() const override {
    return {map_.inputs(), labels().count(), 0, map_.inputs() * map_.outputs()};
  }

  void Predict(const Frame& frame, const Block& block) const override {
    const int64_t classes = labels().count();
    const bool is_single = map_.outputs() < classes;
    map_.Apply(block.input, map_.inputs(), block.rows, block.scores + (is_single ? 1 : 0), classes);

    for (int64_t row = 0; row < block.rows; ++row) {
      float* scores = block.scores + row * classes;
      if (is_single) scores[0] = -scores[1];
      labels().Write(frame, block.first + row, std::max_element(scores, scores + classes) - scores);
      if (is_single && transform() != PostTransform::kLogistic) scores[0] += 1;
    }
  }

  AffineMap map_;
};

}  // namespace

RowModel::RowModel(const Node& node, std::optional<ClassLabels> labels)
    : labels_(std::move(labels)),
      transform_(ReadPostTransform(node)),
      gives_sign_(node.Flag("one_class")) {}

void RowModel::InferTypes(TypeRule& rule) const {
  if (labels_) return labels_->InferTypes(rule);
  rule.SetType(0, ElementType::kFloat32);
}

void RowModel::InferShapes(ShapeRule& rule) const {
  const Dim rows = RowCount(rule);
  if (Differ(rule.shape(0).back(), sizes().features)) {
    Fail("the model takes ", sizes().features, " features, but gets ", rule.Describe(0));
  }

  if (labels_) return ClassLabels::InferShapes(rule, sizes().scores);
  rule.SetShape(0, {rows, sizes().scores});
}

Call RowModel::Bind(Binding& binding) const {
  binding.ReadAs(0, ElementType::kFloat32);
  const Sizes size = sizes();
  const int64_t rows = RowCount(binding);

  // A block is whole tiles of a product, and enough of them to be worth a call.
  const int64_t block_rows = size.cost < 256 ? 240 : 24;
  const Scratch scratch =
      binding.ReserveWorkerScratch(std::min(rows, block_rows) * size.scratch * sizeof(float));

  return [=, this](const Frame& frame) {
    const int64_t blocks = (rows + block_rows - 1) / block_rows;
    ParallelRanges(
        frame.workers(), blocks, size.cost * block_rows / 6,
        [&](int64_t begin, int64_t end, int worker) {
          for (int64_t first = begin * block_rows; first < end * block_rows; first += block_rows) {
            const Block block = {first, std::min(block_rows, rows - first),
                                 frame.input<float>(0) + first * size.features,
                                 frame.output<float>(labels_ ? 1 : 0) + first * size.scores,
                                 frame.scratch<float>(scratch, worker)};
            Predict(frame, block);

            for (int64_t row = 0; gives_sign_ && row < block.rows; ++row) {
              block.scores[row] = block.scores[row] > 0 ? 1 : -1;
            }
            Transform(transform_, block.scores, block.rows, size.scores);
          }
        });
  };
}

std::unique_ptr<Operator> MakeLinearRegressor(const Node& node) {
  return Make<LinearRegressor>(node);
}

std::unique_ptr<Operator> MakeLinearClassifier(const Node& node) {
  return Make<LinearClassifier>(node);
}

OperatorRows LinearModelOperators() {
  static constexpr OperatorRow kRows[] = {
      {"ai.onnx.ml.LinearClassifier", MakeLinearClassifier},
      {"ai.onnx.ml.LinearRegressor", MakeLinearRegressor},
  };
  return kRows;
}

}  // namespace ortolan::cpu
