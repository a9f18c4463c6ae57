// Einsum, as a series of contractions of two operands each. A diagonal is only a stride: the sum of
// those of the axes that share a label.
#include <algorithm>
#include <cstring>

#include "cpu/linear/contraction.h"
#include "cpu/linear/einsum_equation.h"

namespace ortolan::cpu {
namespace {

// Where a run finds an operand of a contraction.
struct Place {
  enum Kind : uint8_t { kInput, kScratch, kOutput, kOne } kind = kOne;
  int input = 0;
  Scratch scratch;
};

struct Step {
  Place left, right, result;
  PlannedContraction contraction;
};

class Planner {
 public:
  Planner(Binding& binding, const Labels& labels, ElementType type)
      : binding_(binding), type_(type), sizes_(*ToExtents(labels.sizes)), output_(labels.output) {
    for (int input = 0; input < binding.input_count(); ++input) {
      terms_.push_back({{Place::kInput, input}, ReadInput(input, labels.inputs[input])});
    }
  }

  std::vector<Step> Plan() {
    // What only one operand has is summed before anything multiplies it.
    for (size_t index = 0; index < terms_.size() && terms_.size() > 1; ++index) {
      if (KeptSize(index, index) < Size(terms_[index].strides)) Contract(index, index);
    }
    do {
      const auto [first, second] = CheapestPair();
      Contract(first, second);
    } while (terms_.size() > 1);
    return std::move(steps_);
  }

 private:
  struct Term {
    Place place;
    Extents strides;
  };

  // Here a stride of zero means that a label is absent, so a repeating view is copied.
  Extents ReadInput(int input, const AxisOrder& labels) {
    const Extents& shape = binding_.shape(input);
    Extents strides = binding_.ReadStrided(input);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] > 1 && strides[axis] <= 0) {
        strides = binding_.ReadInOrder(input, RowMajorOrder(shape.size()));
      }
    }

    Extents by_label(sizes_.size(), 0);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] > 1) by_label[labels[axis]] += strides[axis];
    }
    return by_label;
  }

  bool IsKept(size_t label, size_t first, size_t second) const {
    for (size_t index = 0; index < terms_.size(); ++index) {
      if (index != first && index != second && terms_[index].strides[label] != 0) return true;
    }
    return std::ranges::count(output_, static_cast<int64_t>(label)) > 0;
  }

  double Size(const Extents& strides) const {
    double size = 1;
    for (size_t label = 0; label < sizes_.size(); ++label) {
      size *= strides[label] ? sizes_[label] : 1;
    }
    return size;
  }

  double KeptSize(size_t first, size_t second) const {
    Extents kept(sizes_.size());
    for (size_t label = 0; label < sizes_.size(); ++label) {
      kept[label] = (terms_[first].strides[label] != 0 || terms_[second].strides[label] != 0) &&
                    IsKept(label, first, second);
    }
    return Size(kept);
  }

  // The one with the smallest result, among the first few so that planning stays quick.
  std::pair<size_t, size_t> CheapestPair() const {
    constexpr size_t kMostCandidates = 8;
    const size_t count = std::min(terms_.size(), kMostCandidates);
    std::pair<size_t, size_t> best = {0, std::min<size_t>(1, count - 1)};
    for (size_t second = 2; second < count; ++second) {
      for (size_t first = 0; first < second; ++first) {
        if (KeptSize(first, second) < KeptSize(best.first, best.second)) best = {first, second};
      }
    }
    return best;
  }

  // Replaces two terms by their contraction, or one by its contraction with the number one.
  void Contract(size_t first, size_t second) {
    const Term one = {{}, Extents(sizes_.size(), 0)};
    const Term& right = first == second ? one : terms_[second];
    Contraction contraction = {type_, sizes_, terms_[first].strides, right.strides};
    for (size_t label = 0; label < sizes_.size(); ++label) {
      contraction.is_kept.push_back(IsKept(label, first, second));
    }

    Step step = {terms_[first].place, right.place, {}, PlanContraction(binding_, contraction)};
    const AxisOrder& labels = step.contraction.labels;
    const Extents strides = StridesOfLabels(sizes_, labels);
    if (first != second) terms_.erase(terms_.begin() + second);
    if (terms_.size() == 1) {
      step.result.kind = Place::kOutput;
      WriteOutput(strides);
    } else {
      const auto bytes = static_cast<size_t>(Size(strides)) * SizeOf(type_);
      step.result = {Place::kScratch, 0, binding_.ReserveScratch(bytes)};
    }
    terms_[first] = {step.result, strides};
    steps_.push_back(std::move(step));
  }

  // The output lies in whatever order the last contraction leaves.
  void WriteOutput(const Extents& strides) {
    Extents by_axis;
    for (const int64_t label : output_) by_axis.push_back(strides[label]);
    binding_.WriteInOrder(0, MemoryOrder(binding_.output_shape(), by_axis));
  }

  Binding& binding_;
  ElementType type_;
  Extents sizes_;
  AxisOrder output_;
  std::vector<Term> terms_;
  std::vector<Step> steps_;
};

class Einsum final : public Kernel {
 public:
  explicit Einsum(const Node& node) : equation_(node.String("equation")) {}

  void InferShapes(ShapeRule& rule) const override {
    std::vector<Shape> shapes;
    for (int input = 0; input < rule.input_count(); ++input) shapes.push_back(rule.shape(input));
    const Labels labels = equation_.Apply(shapes);

    Shape output;
    for (const int64_t label : labels.output) output.push_back(labels.sizes[label]);
    rule.SetShape(0, std::move(output));
  }

  Call Bind(Binding& binding) const override {
    std::vector<Shape> shapes;
    for (int input = 0; input < binding.input_count(); ++input) {
      shapes.push_back(ToShape(binding.shape(input)));
    }
    const Labels labels = equation_.Apply(shapes);
    if (shapes.size() == 1 && BindView(binding, labels)) return {};

    // Sums of products wrap alike in every integer type.
    const ElementType type =
        IsFloat(binding.type(0)) ? ArithmeticType(binding.type(0)) : ElementType::kInt64;
    for (int input = 0; input < binding.input_count(); ++input) binding.ReadAs(input, type);
    binding.WriteAs(0, type);
    if (std::ranges::count(labels.sizes, Dim(0)) > 0) {
      return [bytes = binding.output_size() * SizeOf(type)](const Frame& frame) {
        std::memset(frame.output(), 0, bytes);
      };
    }

    return [steps = Planner(binding, labels, type).Plan(),
            one = Tensor::Scalar(1.0F).ConvertedTo(type)](const Frame& frame) {
      const auto writable = [&](const Place& place) {
        return place.kind == Place::kOutput ? frame.output() : frame.scratch(place.scratch);
      };
      const auto readable = [&](const Place& place) -> const void* {
        if (place.kind == Place::kOne) return one.data();
        return place.kind == Place::kInput ? frame.input(place.input) : writable(place);
      };
      for (const Step& step : steps) {
        step.contraction.run(frame, readable(step.left), readable(step.right),
                             writable(step.result));
      }
    };
  }

 private:
  // Transposes and diagonals sum nothing.
  static bool BindView(Binding& binding, const Labels& labels) {
    const Extents input_strides = binding.ReadStrided(0);
    Extents strides(labels.output.size(), 0);
    for (size_t axis = 0; axis < input_strides.size(); ++axis) {
      const auto place = std::ranges::find(labels.output, labels.inputs[0][axis]);
      if (place == labels.output.end()) return false;
      strides[place - labels.output.begin()] += input_strides[axis];
    }
    binding.View(0, 0, strides);
    return true;
  }

  Equation equation_;
};

}  // namespace

OperatorRows EinsumOperators() {
  static constexpr OperatorRow kRows[] = {{"Einsum", Make<Einsum>}};
  return kRows;
}

}  // namespace ortolan::cpu
