// The operators that prepare numeric features, which lie along the last axis.
#include <algorithm>
#include <cmath>

#include "base/copy/copy.h"
#include "base/threads/parallel.h"
#include "cpu/ml/common.h"

namespace ortolan::cpu {
namespace {

int64_t Width(const Binding& binding) { return binding.rank(0) > 0 ? binding.shape(0).back() : 1; }

// A call that runs `body(input, output, width)` on each row.
template <typename In, typename Out, typename Body>
Call ForEachRow(const Binding& binding, Body body) {
  const int64_t width = Width(binding);
  return [=, rows = binding.size(0) / width](const Frame& frame) {
    ParallelRanges(frame.workers(), rows, 4 * width, [&](int64_t begin, int64_t end, int) {
      for (int64_t first = begin * width; first < end * width; first += width) {
        body(frame.input<In>(0) + first, frame.output<Out>() + first, width);
      }
    });
  };
}

// One value for each feature, from a list that holds those or a single one for all.
template <typename T>
std::vector<T> PerFeature(const Binding& binding, const Tensor& list, std::string_view what) {
  const Tensor values = list.ConvertedTo(kTypeOf<T>);
  if (values.size() == 1) return std::vector<T>(Width(binding), values.data<T>()[0]);
  if (values.size() != Width(binding)) {
    Fail("there are ", values.size(), " ", what, " for ", binding.Describe(0));
  }
  return {values.data<T>(), values.data<T>() + values.size()};
}

class SameShape : public Kernel {
 public:
  void InferShapes(ShapeRule& rule) const override { rule.SetShape(0, rule.shape(0)); }
};

// Computes in float64 if the input is, and always gives float32.
class ToFloat : public SameShape {
 public:
  void InferTypes(TypeRule& rule) const override { rule.SetType(0, ElementType::kFloat32); }

 protected:
  static ElementType ReadAsFloat(Binding& binding) {
    if (binding.type(0) == ElementType::kFloat64) return ElementType::kFloat64;
    binding.ReadAs(0, ElementType::kFloat32);
    return ElementType::kFloat32;
  }
};

class Binarizer final : public SameShape {
 public:
  explicit Binarizer(const Node& node) : threshold_(node.Float("threshold", 0)) {}

  Call Bind(Binding& binding) const override {
    return Dispatch<float, double, int32_t, int64_t>(binding.type(0), [&]<typename T>() {
      return ForEachRow<T, T>(binding, [threshold = threshold_](const T* x, T* y, int64_t width) {
        for (int64_t i = 0; i < width; ++i) y[i] = static_cast<double>(x[i]) > threshold;
      });
    });
  }

 private:
  double threshold_;
};

class Imputer final : public SameShape {
 public:
  explicit Imputer(const Node& node)
      : imputed_(RequireList(node, {"imputed_value_floats", "imputed_value_int64s"})),
        replaced_(IsFloat(imputed_.type()) ? Tensor::Scalar(node.Float("replaced_value_float", 0))
                                           : Tensor::Scalar(node.Int("replaced_value_int64", 0))) {}

  Call Bind(Binding& binding) const override {
    return Dispatch<float, double, int32_t, int64_t>(binding.type(0), [&]<typename T>() {
      const T replaced = replaced_.ConvertedTo(kTypeOf<T>).template data<T>()[0];
      const std::vector<T> imputed = PerFeature<T>(binding, imputed_, "imputed values");

      return ForEachRow<T, T>(binding, [=](const T* x, T* y, int64_t width) {
        for (int64_t i = 0; i < width; ++i) {
          const bool is_missing = std::isnan(replaced) ? std::isnan(x[i]) : x[i] == replaced;
          y[i] = is_missing ? imputed[i] : x[i];
        }
      });
    });
  }

 private:
  Tensor imputed_;
  Tensor replaced_;
};

class Scaler final : public ToFloat {
 public:
  explicit Scaler(const Node& node)
      : offsets_(node.Has("offset") ? RequireList(node, {"offset"}) : Tensor::Scalar(0.0F)),
        scales_(node.Has("scale") ? RequireList(node, {"scale"}) : Tensor::Scalar(1.0F)) {}

  Call Bind(Binding& binding) const override {
    const std::vector<float> offsets = PerFeature<float>(binding, offsets_, "offsets");
    const std::vector<float> scales = PerFeature<float>(binding, scales_, "scales");

    return Dispatch<float, double>(ReadAsFloat(binding), [&]<typename T>() {
      return ForEachRow<T, float>(binding, [=](const T* x, float* y, int64_t width) {
        for (int64_t i = 0; i < width; ++i) y[i] = (x[i] - offsets[i]) * scales[i];
      });
    });
  }

 private:
  Tensor offsets_;
  Tensor scales_;
};

// A row whose norm is zero stays as it is.
class Normalizer final : public ToFloat {
 public:
  explicit Normalizer(const Node& node) : norm_(node.Choice<Norm>("norm", {"MAX", "L1", "L2"})) {}

  Call Bind(Binding& binding) const override {
    return Dispatch<float, double>(ReadAsFloat(binding), [&]<typename T>() {
      return ForEachRow<T, float>(binding, [this](const T* x, float* y, int64_t width) {
        const T norm = Measure(std::span<const T>(x, width));
        const T divisor = norm == 0 ? 1 : norm;
        for (int64_t i = 0; i < width; ++i) y[i] = x[i] / divisor;
      });
    });
  }

 private:
  enum class Norm { kMax, kL1, kL2 };

  template <typename T>
  T Measure(std::span<const T> row) const {
    if (norm_ == Norm::kMax) return std::ranges::max(row);

    double total = 0;
    for (const double x : row) total += norm_ == Norm::kL1 ? std::abs(x) : x * x;
    return static_cast<T>(norm_ == Norm::kL1 ? total : std::sqrt(total));
  }

  Norm norm_;
};

class ArrayFeatureExtractor final : public Kernel {
 public:
  void InferShapes(ShapeRule& rule) const override {
    rule.RequireRank(0, 1, kMaxRank);
    Shape shape = rule.rank(0) == 1 ? Shape{1, 1} : rule.shape(0);
    shape.back() = ElementCount(rule.shape(1));
    rule.SetShape(0, std::move(shape));
  }

  Call Bind(Binding& binding) const override {
    const int64_t width = Width(binding);
    const int64_t count = binding.size(1);
    const int64_t rows = binding.output_size() / count;

    return DispatchWidth(binding.type(0), [&]<typename T>() -> Call {
      return [=, input = binding.Describe(0)](const Frame& frame) {
        const std::span<const int64_t> indices(frame.input<int64_t>(1), count);
        for (const int64_t index : indices) {
          if (index < 0 || index >= width) {
            Fail("index ", index, " is outside the last axis of ", input);
          }
        }

        ParallelRanges(frame.workers(), rows, 4 * count, [&](int64_t begin, int64_t end, int) {
          T* output = frame.output<T>() + begin * count;
          for (int64_t row = begin; row < end; ++row) {
            const T* features = frame.input<T>(0) + row * width;
            for (const int64_t index : indices) *output++ = features[index];
          }
        });
      };
    });
  }
};

// Each input is cut, or padded with zeros, to its declared width.
class FeatureVectorizer final : public Kernel {
 public:
  explicit FeatureVectorizer(const Node& node)
      : widths_(node.IntsIn("inputdimensions", kNotNegative)) {
    if (widths_.size() != node.inputs().size() || widths_.empty()) {
      Fail("inputdimensions ", widths_, " must give a width for each input");
    }
  }

  void InferTypes(TypeRule& rule) const override { rule.SetType(0, ElementType::kFloat32); }

  void InferShapes(ShapeRule& rule) const override {
    Dim rows = Dim::Unknown();
    Dim width = 0;
    for (int input = 0; input < rule.input_count(); ++input) {
      rows = Unify(rule.rank(input) > 1 ? rule.shape(input)[0] : 1, rows, "the row counts");
      width = width + widths_[input];
    }
    rule.SetShape(0, {rows, width});
  }

  Call Bind(Binding& binding) const override {
    const Extents& shape = binding.output_shape();
    std::vector<Copier> copiers;
    for (int input = 0; input < binding.input_count(); ++input) {
      const int64_t found = binding.size(input) / shape[0];
      copiers.push_back(PlanCopy({shape[0], std::min(found, widths_[input])},
                                 {binding.type(input), {found, 1}},
                                 {ElementType::kFloat32, {shape[1], 1}}));
    }

    return [this, copiers, size = binding.output_size()](const Frame& frame) {
      float* output = frame.output<float>();
      std::fill_n(output, size, 0);
      for (size_t input = 0; input < copiers.size(); output += widths_[input++]) {
        copiers[input](frame.input(input), output, frame.workers());
      }
    };
  }

 private:
  Extents widths_;
};

}  // namespace

OperatorRows FeatureOperators() {
  static constexpr OperatorRow kRows[] = {
      {"ai.onnx.ml.ArrayFeatureExtractor", Make<ArrayFeatureExtractor>},
      {"ai.onnx.ml.Binarizer", Make<Binarizer>},
      {"ai.onnx.ml.FeatureVectorizer", Make<FeatureVectorizer>},
      {"ai.onnx.ml.Imputer", Make<Imputer>},
      {"ai.onnx.ml.Normalizer", Make<Normalizer>},
      {"ai.onnx.ml.Scaler", Make<Scaler>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
