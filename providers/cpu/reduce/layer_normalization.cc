// Normalization over the last axes: LayerNormalization, RMSNormalization, and the forms of them
// that first add a residual.
#include <algorithm>
#include <cmath>

#include "cpu/elementwise/elementwise.h"
#include "cpu/reduce/line_reducer.h"
#include "mlas/vector/normalize.h"

namespace ortolan::cpu {
namespace {

using mlas::BinaryKind;

// Which operand is which, in one of the operators. The input and the result come first.
struct Form {
  bool subtracts_mean = true;
  float epsilon = 1e-5F;  // The default.

  int residual = kNoOperand;
  int scale = 1;
  int shift = kNoOperand;
  int bias = kNoOperand;

  int means = kNoOperand;
  int inverse_deviations = kNoOperand;
  int sum = kNoOperand;

  bool has_type_of_scale = false;
};

constexpr Form kLayer = {.shift = 2, .means = 1, .inverse_deviations = 2};
constexpr Form kLayerBefore17 = {
    .shift = 2, .means = 1, .inverse_deviations = 2, .has_type_of_scale = true};
constexpr Form kRms = {.subtracts_mean = false, .has_type_of_scale = true};
constexpr Form kSimplified = {
    .subtracts_mean = false, .inverse_deviations = 1, .has_type_of_scale = true};
constexpr Form kSkip = {.epsilon = 1e-12F,
                        .residual = 1,
                        .scale = 2,
                        .shift = 3,
                        .bias = 4,
                        .means = 1,
                        .inverse_deviations = 2,
                        .sum = 3};
constexpr Form kSkipSimplified = {.subtracts_mean = false,
                                  .epsilon = 1e-12F,
                                  .residual = 1,
                                  .scale = 2,
                                  .bias = 3,
                                  .means = 1,
                                  .inverse_deviations = 2,
                                  .sum = 3};

class LayerNormalization final : public Kernel {
 public:
  LayerNormalization(const Node& node, const Form* form)
      : form_(*form),
        axis_(node.Int("axis", -1)),
        epsilon_(node.Float("epsilon", form->epsilon)),
        statistics_type_(node.Element("stash_type", ElementType::kFloat32)) {}

  void InferTypes(TypeRule& rule) const override {
    for (int input = 0; input < rule.input_count(); ++input) RequireFloats(rule, {input});
    if (!IsFloat(statistics_type_)) Fail("the stash_type ", statistics_type_, " is not a float");
    const ElementType scale_type = rule.type(form_.scale);
    if (form_.residual != kNoOperand) rule.RequireType(form_.residual, rule.type(0));

    rule.SetType(0, form_.has_type_of_scale ? scale_type : rule.type(0));
    rule.SetType(form_.means, statistics_type_);
    rule.SetType(form_.inverse_deviations, statistics_type_);
    rule.SetType(form_.sum, rule.type(0));
  }

  void InferShapes(ShapeRule& rule) const override {
    const Shape& shape = rule.shape(0);
    for (int input = 1; input < rule.input_count(); ++input) {
      RequireBroadcast(rule, input, shape, "the input's");
    }

    const Shape per_line = ReducedShape(shape, AxesOf(rule));
    rule.SetShape(0, shape);
    rule.SetShape(form_.means, per_line);
    rule.SetShape(form_.inverse_deviations, per_line);
    rule.SetShape(form_.sum, shape);
  }

  Call Bind(Binding& binding) const override {
    const Extents axes = AxesOf(binding);
    const Lines lines = ReadRows(binding, binding.ComputeInFloat(), axes);
    WriteLikeInput(binding, lines);
    WritePerLine(binding, form_.means, lines, axes);
    WritePerLine(binding, form_.inverse_deviations, lines, axes);
    if (binding.has_output(form_.sum)) binding.WriteInOrder(form_.sum, lines.order);

    const auto is_one_row = [&](int input) {
      if (!binding.has_input(input)) return true;
      const Extents& shape = binding.shape(input);
      const size_t first = shape.size() - std::min(shape.size(), axes.size());
      return binding.size(input) == lines.size &&
             ElementCount(shape, first, shape.size()) == lines.size;
    };
    const bool is_usual =
        lines.whole.type == ElementType::kFloat32 && is_one_row(form_.scale) &&
        is_one_row(form_.shift) && is_one_row(form_.bias) &&
        (!binding.has_input(form_.residual) || binding.shape(form_.residual) == binding.shape(0));
    return is_usual ? BindOnePass(binding, lines) : BindInSteps(binding, lines);
  }

 private:
  Extents AxesOf(const Operands& operands) const {
    return AxisRange(operands.Axis(axis_), operands.rank(0));
  }

  Call BindOnePass(Binding& binding, const Lines& lines) const {
    constexpr int64_t kCost = 3;
    if (binding.has_input(form_.residual)) {
      binding.ReadInOrder(form_.residual, lines.order);
      binding.AllowInPlace(binding.has_output(form_.sum) ? form_.sum : 0, form_.residual);
    }

    return [=, this](const Frame& frame) {
      ForEachLineBlock(frame.workers(), lines, kCost, [&](const LineBlock& block) {
        const auto from = [](auto* elements, int64_t offset) {
          return elements != nullptr ? elements + offset : nullptr;
        };
        mlas::ActiveKernels().normalization->each_row({
            .rows = static_cast<size_t>(block.line_count),
            .columns = static_cast<size_t>(lines.size),
            .epsilon = epsilon_,
            .subtracts_mean = form_.subtracts_mean,
            .input = from(frame.input<float>(0), block.offset),
            .residual = from(frame.input<float>(form_.residual), block.offset),
            .bias = frame.input<float>(form_.bias),
            .scale = frame.input<float>(form_.scale),
            .shift = frame.input<float>(form_.shift),
            .output = from(frame.output<float>(), block.offset),
            .sum = from(frame.output<float>(form_.sum), block.offset),
            .means = from(frame.output<float>(form_.means), block.first_line),
            .inverse_deviations =
                from(frame.output<float>(form_.inverse_deviations), block.first_line),
        });
      });
    };
  }

  // For float64, and for operands that are broadcast in any other way than as one row.
  Call BindInSteps(Binding& binding, const Lines& lines) const {
    const ElementType type = lines.whole.type;
    const auto place = [&](int input) -> Placement {
      if (!binding.has_input(input)) return {};
      return {type, binding.shape(input), binding.ReadStrided(input)};
    };
    const auto append = [&](Formula& formula, BinaryKind kind, Formula::Term a, Formula::Term b) {
      return formula.Apply(BinaryLoop(kind, type), {a, b});
    };

    std::optional<FormulaPass> add;
    if (binding.has_input(form_.residual)) {
      Formula sum;
      const Formula::Term partial = append(sum, BinaryKind::kAdd, 0, 1);
      if (binding.has_input(form_.bias)) append(sum, BinaryKind::kAdd, partial, 2);
      const Placement terms[] = {lines.whole, place(form_.residual), place(form_.bias)};
      add.emplace(binding, sum, terms, lines.whole);
    }

    Formula formula;
    const Formula::Term centered = append(formula, BinaryKind::kSubtract, 0, 1);
    const Formula::Term scaled = append(formula, BinaryKind::kMultiply,
                                        append(formula, BinaryKind::kMultiply, centered, 2), 3);
    if (binding.has_input(form_.shift)) append(formula, BinaryKind::kAdd, scaled, 4);
    const Placement terms[] = {lines.whole, lines.per_line, lines.per_line, place(form_.scale),
                               place(form_.shift)};
    const FormulaPass normalize(binding, formula, terms, lines.whole);

    const Reducer reducer(binding, lines);
    const Scratch statistics = binding.ReserveScratch(2 * lines.count() * SizeOf(type));

    return Dispatch<float, double>(type, [&]<typename T>() -> Call {
      return [=, this](const Frame& frame) {
        const void* x = frame.input(0);
        if (add) {
          void* sum = frame.output(frame.output(form_.sum) != nullptr ? form_.sum : 0);
          add->Run(frame, std::array{x, frame.input(form_.residual), frame.input(form_.bias)}, sum);
          x = sum;
        }

        T* means = frame.scratch<T>(statistics);
        T* factors = means + reducer.lines().count();
        Measure(frame, reducer, x, means, factors);

        const void* inputs[] = {x, means, factors, frame.input(form_.scale),
                                frame.input(form_.shift)};
        normalize.Run(frame, inputs, frame.output());
      };
    });
  }

  template <typename T>
  void Measure(const Frame& frame, const Reducer& reducer, const void* x, T* means,
               T* factors) const {
    const int64_t count = reducer.lines().count();
    if (form_.subtracts_mean) {
      reducer.Moments(frame, x, means, factors);
    } else {
      std::fill_n(means, count, 0);
      reducer.Reduce(frame, mlas::ReductionKind::kSumOfSquares, x, factors);
    }

    for (int64_t line = 0; line < count; ++line) {
      if (!form_.subtracts_mean) factors[line] /= static_cast<T>(reducer.lines().size);
      factors[line] = 1 / std::sqrt(factors[line] + epsilon_);
    }

    if (T* output = frame.output<T>(form_.means)) std::copy_n(means, count, output);
    if (T* output = frame.output<T>(form_.inverse_deviations)) std::copy_n(factors, count, output);
  }

  const Form& form_;
  int64_t axis_;
  float epsilon_;
  ElementType statistics_type_;
};

std::unique_ptr<Operator> MakeLayerNormalization(const Node& node) {
  return std::make_unique<LayerNormalization>(node, node.version < 17 ? &kLayerBefore17 : &kLayer);
}

}  // namespace

OperatorRows LayerNormalizationOperators() {
  static constexpr OperatorRow kRows[] = {
      {"LayerNormalization", MakeLayerNormalization},
      {"RMSNormalization", Make<LayerNormalization, &kRms>},
      {"SimplifiedLayerNormalization", Make<LayerNormalization, &kSimplified>},
      {"com.microsoft.SimplifiedLayerNormalization", Make<LayerNormalization, &kSimplified>},
      {"com.microsoft.SkipLayerNormalization", Make<LayerNormalization, &kSkip>},
      {"com.microsoft.SkipSimplifiedLayerNormalization",
       Make<LayerNormalization, &kSkipSimplified>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
