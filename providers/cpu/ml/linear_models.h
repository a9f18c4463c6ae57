// The frame of the linear models and support vector machines: float32 scores for blocks of rows.
#pragma once

#include <optional>

#include "cpu/ml/common.h"

namespace ortolan::cpu {

// With labels it is a classifier, and without them a regressor.
class RowModel : public Kernel {
 public:
  void InferTypes(TypeRule& rule) const final;
  void InferShapes(ShapeRule& rule) const final;
  Call Bind(Binding& binding) const final;

 protected:
  // For each row.
  struct Sizes {
    int64_t features;
    int64_t scores;
    int64_t scratch;  // Floats.
    int64_t cost;     // Multiplications.
  };

  struct Block {
    int64_t first;
    int64_t rows;
    const float* input;
    float* scores;
    float* scratch;
  };

  explicit RowModel(const Node& node, std::optional<ClassLabels> labels = std::nullopt);

  virtual Sizes sizes() const = 0;

  // Writes the scores, not yet transformed, and a classifier's labels.
  virtual void Predict(const Frame& frame, const Block& block) const = 0;

  const ClassLabels& labels() const { return *labels_; }
  PostTransform transform() const { return transform_; }

 private:
  std::optional<ClassLabels> labels_;
  PostTransform transform_;
  bool gives_sign_;
};

std::unique_ptr<Operator> MakeLinearRegressor(const Node& node);
std::unique_ptr<Operator> MakeLinearClassifier(const Node& node);

}  // namespace ortolan::cpu
