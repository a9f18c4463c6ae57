// Matrix products of bytes, with NumPy's rules for vectors and for stacks of matrices.
#include <algorithm>

#include "cpu/quantized/integer_product.h"

namespace ortolan::cpu {
namespace {

constexpr ProductInputs kGemmInputs = {0, 1, 2, 3, 4, 5, 7, 8, 6};
constexpr ProductInputs kToFloatInputs = {
    .left_scale = 2, .left_zero = 4, .right_scale = 3, .right_zero = 5, .float_bias = 6};

// Below this many matrices for each worker, the workers share each product instead.
constexpr int64_t kLeastMatricesPerWorker = 2;

// Puts an operand's sizes or strides in the order stack..., rows, columns. A vector gains an axis
// that makes it a row on the left and a column on the right.
template <typename List>
List AsMatrices(List list, bool is_right, bool transposed) {
  if (list.size() == 1) {
    list.insert(list.begin() + is_right, 1);
  } else if (transposed) {
    std::swap(list.end()[-1], list.end()[-2]);
  }
  return list;
}

class IntegerMatMul final : public IntegerProduct {
 public:
  IntegerMatMul(const Node& node, const ProductInputs* inputs)
      : IntegerProduct(node, *inputs),
        alpha_(node.Float("alpha", 1)),
        transposes_left_(node.Flag("transA")),
        transposes_right_(node.Flag("transB")) {}

  void InferShapes(ShapeRule& rule) const override {
    rule.RequireRank(inputs_.left, 1, kMaxRank);
    rule.RequireRank(inputs_.right, 1, kMaxRank);
    Shape output = ProductShape(rule.shape(inputs_.left), rule.shape(inputs_.right));

    for (const int input : RowInputs()) CheckParameter(rule, input, output, -2, "rows");
    for (const int input : {inputs_.right_scale, inputs_.right_zero}) {
      CheckParameter(rule, input, output, -1, "columns");
    }
    RequireBroadcast(rule, inputs_.bias, output, "the product's");
    if (rule.has_input(inputs_.float_bias)) rule.RequireSize(inputs_.float_bias, output.back());

    if (rule.rank(inputs_.left) == 1) output.erase(output.end() - 2);
    if (rule.rank(inputs_.right) == 1) output.pop_back();
    rule.SetShape(0, std::move(output));
  }

  void Prepare(Preparation& preparation) override {
    if (!CanPack(preparation) || preparation.rank(inputs_.right) != 2) return;
    if (preparation.has_input(inputs_.right_zero) && preparation.rank(inputs_.right_zero) > 2) {
      return;
    }

    const Extents& shape = preparation.constant(inputs_.right)->shape();
    const mlas::IntegerMatrix weights = RightMatrix(shape, RowMajorStrides(shape));
    Pack(preparation, mlas::ProductShape(0, weights.depth, weights.columns), weights);
  }

  Call Bind(Binding& binding) const override {
    Plan plan = {.conv = Describe(binding), .signed_output = IsSigned(binding.output_type())};
    PlanMatrices(binding, plan);

    const int64_t count = std::ssize(plan.matrices);
    const bool splits_stack = count >= kLeastMatricesPerWorker * binding.worker_count();
    const auto reserve = [&](size_t bytes) {
      return splits_stack ? binding.ReserveWorkerScratch(bytes) : binding.ReserveScratch(bytes);
    };
    plan.filter = reserve(packed_ ? 0 : mlas::MostIntegerFilterBytes(plan.conv.shape));
    plan.bias = reserve(plan.repeats_bias ? plan.weights.columns * sizeof(int32_t) : 0);
    plan.scratch = reserve(
        mlas::IntegerConvScratchBytes(plan.conv, splits_stack ? 1 : binding.worker_count()));
    binding.Report(
        "8-bit",
        2.0 * static_cast<double>(binding.output_size()) * static_cast<double>(plan.weights.depth),
        mlas::Arithmetic::kBytes);

    return [this, count, splits_stack, plan = std::move(plan)](const Frame& frame) {
      if (!splits_stack) {
        for (int64_t index = 0; index < count; ++index) {
          Multiply(frame, plan, index, 0, frame.workers());
        }
        return;
      }
      frame.workers().Run(count, [&](size_t index, int worker) {
        mlas::Workers this_thread;
        Multiply(frame, plan, static_cast<int64_t>(index), worker, this_thread);
      });
    };
  }

 private:
  struct Plan {
    mlas::IntegerConv conv;
    bool signed_output = false;
    mlas::IntegerMatrix weights;
    std::vector<Offsets> matrices;

    // Rows go one at a time if they have scales, zero points or biases of their own.
    int64_t passes = 1;
    Offsets pass_strides = {};
    bool repeats_bias = false;

    Scratch filter;
    Scratch bias;
    Scratch scratch;
  };

  std::array<int, 4> RowInputs() const {
    return {inputs_.left_scale, inputs_.left_zero, inputs_.output_scale, inputs_.output_zero};
  }

  Shape ProductShape(const Shape& left_shape, const Shape& right_shape) const {
    const Shape left = AsMatrices(left_shape, false, transposes_left_);
    const Shape right = AsMatrices(right_shape, true, transposes_right_);
    Unify(left.back(), right.end()[-2], "the inner dimensions");

    Shape output =
        Broadcast(Shape(left.begin(), left.end() - 2), Shape(right.begin(), right.end() - 2));
    output.insert(output.end(), {left.end()[-2], right.back()});
    return output;
  }

  // A scale or zero point may vary along the stack, and along one `axis` of the matrices.
  static void CheckParameter(const ShapeRule& rule, int input, Shape output, int axis,
                             std::string_view what) {
    if (!rule.has_input(input) || !Differ(ElementCount(rule.shape(input)), 1)) return;

    if (rule.rank(input) == 1) {
      RequireOneOrEach(rule, input, output.end()[axis], what);
    } else {
      output.end()[axis == -1 ? -2 : -1] = 1;
      RequireBroadcast(rule, input, output, Message("the ", what, "'"));
    }
  }

  mlas::IntegerMatrix RightMatrix(const Extents& operand_shape,
                                  const Extents& operand_strides) const {
    const Extents shape = AsMatrices(operand_shape, true, transposes_right_);
    const Extents strides = AsMatrices(operand_strides, true, transposes_right_);
    mlas::IntegerMatrix matrix;
    matrix.depth = shape.end()[-2];
    matrix.columns = shape.back();
    matrix.depth_stride = strides.end()[-2];
    matrix.column_stride = strides.back();
    return matrix;
  }

  // The strides of an operand along the output's stack, and then its own two.
  Extents ReadOperand(Binding& binding, int input, const Extents& output) const {
    const bool is_right = input == inputs_.right;
    const bool transposed = is_right ? transposes_right_ : transposes_left_;
    const Extents shape = AsMatrices(binding.shape(input), is_right, transposed);

    // Packing takes any layout, while the rows on the left must be contiguous.
    const bool in_stack = output.size() > 2 && binding.rank(inputs_.right) > 2;
    const bool fits = std::ranges::min(binding.strides(input)) >= 0 &&
                      (is_right || (in_stack && !transposed && binding.strides(input).back() == 1));
    AxisOrder order = RowMajorOrder(binding.rank(input));
    if (order.size() > 1) order = AsMatrices(order, false, transposed);
    const Extents strides =
        AsMatrices(fits ? binding.ReadStrided(input) : binding.ReadInOrder(input, order), is_right,
                   transposed);

    Extents target = output;
    std::copy(shape.end() - 2, shape.end(), target.end() - 2);
    return BroadcastStrides(shape, strides, target);
  }

  // The strides of every input along the axes of `output`; zeros for those that are absent.
  std::vector<Extents> StridesOfInputs(Binding& binding, const Extents& output) const {
    std::vector<Extents> strides(Offsets().size(), Extents(output.size(), 0));
    for (int input = 0; input < std::min<int>(binding.input_count(), std::ssize(strides));
         ++input) {
      if (input == inputs_.left || input == inputs_.right) {
        strides[input] = ReadOperand(binding, input, output);
      } else if (binding.has_input(input) && binding.size(input) != 1 &&
                 input != inputs_.float_bias) {
        Extents shape = binding.shape(input);
        if (shape.size() == 1 && std::ranges::count(RowInputs(), input) > 0) shape.push_back(1);
        strides[input] = BroadcastStrides(shape, RowMajorStrides(shape), output);
      }
    }
    return strides;
  }

  void PlanMatrices(Binding& binding, Plan& plan) const {
    const Extents output = *ToExtents(
        ProductShape(ToShape(binding.shape(inputs_.left)), ToShape(binding.shape(inputs_.right))));
    const std::vector<Extents> strides = StridesOfInputs(binding, output);
    const auto column_step = [&](int input) {
      return input != kNoOperand && strides[input].back() != 0;
    };

    const Extents& right = strides[inputs_.right];
    const int64_t depth = AsMatrices(binding.shape(inputs_.left), false, transposes_left_).back();
    plan.weights.is_signed = IsSigned(binding.type(inputs_.right));
    plan.weights.depth = depth;
    plan.weights.columns = plan.conv.result.stride = output.back();
    plan.weights.depth_stride = right.end()[-2];
    plan.weights.column_stride = right.back();
    plan.weights.zero_point_step = column_step(inputs_.right_zero);
    plan.conv.result.epilogue.scale_step = column_step(inputs_.right_scale);
    plan.repeats_bias = binding.has_input(inputs_.bias) && !column_step(inputs_.bias);

    // If only the left operand is a stack, it is one tall matrix.
    const size_t stack_rank = output.size() - 2;
    bool is_tall = binding.rank(inputs_.right) <= 2;
    for (int input = 0; input < std::ssize(strides); ++input) {
      if (input == inputs_.right) continue;
      plan.pass_strides[input] = strides[input][stack_rank];
      if (input == inputs_.left) continue;

      if (plan.pass_strides[input] != 0) plan.passes = output[stack_rank];
      is_tall &= std::count(strides[input].begin(), strides[input].end() - 1, 0) > stack_rank;
    }

    const int64_t rows = is_tall ? ElementCount(output, 0, stack_rank + 1) : output[stack_rank];
    plan.conv.shape = mlas::ProductShape(plan.passes > 1 ? 1 : rows, depth, output.back());
    plan.conv.pixel_stride = is_tall ? depth : plan.pass_strides[inputs_.left];
    plan.matrices.resize(
        is_tall || binding.output_size() == 0 ? 1 : ElementCount(output, 0, stack_rank));

    for (int64_t index = 1; index < std::ssize(plan.matrices); ++index) {
      int64_t rest = index;
      for (size_t axis = stack_rank; axis-- > 0; rest /= output[axis]) {
        for (size_t input = 0; input < strides.size(); ++input) {
          plan.matrices[index][input] += rest % output[axis] * strides[input][axis];
        }
      }
    }
  }

  void Multiply(const Frame& frame, const Plan& plan, int64_t index, int worker,
                mlas::Workers& workers) const {
    Offsets offsets = plan.matrices[index];
    mlas::IntegerConv call = plan.conv;
    if (!packed_) {
      mlas::IntegerMatrix weights = plan.weights;
      Locate(frame, offsets, weights);
      mlas::PackIntegerFilter(call.shape, weights, frame.scratch(plan.filter, worker));
      call.filter = frame.scratch(plan.filter, worker);
    }

    const auto pass_size = static_cast<int64_t>(call.shape.x.output * call.shape.group_outputs);
    for (int64_t pass = 0; pass < plan.passes; ++pass) {
      Locate(frame, offsets, (index * plan.passes + pass) * pass_size, plan.signed_output, call);
      mlas::IntegerEpilogue& epilogue = call.result.epilogue;
      epilogue.input_scale *= alpha_;
      if (plan.repeats_bias) {
        auto* bias = frame.scratch<int32_t>(plan.bias, worker);
        std::fill_n(bias, plan.weights.columns, *epilogue.bias);
        epilogue.bias = bias;
      }

      mlas::ConvolveIntegers(call, frame.scratch(plan.scratch, worker), workers);
      std::ranges::transform(offsets, plan.pass_strides, offsets.begin(), std::plus());
    }
  }

  float alpha_;
  bool transposes_left_;
  bool transposes_right_;
};

// Import has a function body for 8-bit floats.
std::unique_ptr<Operator> MakeQLinearMatMul(const Node& node) {
  for (const Edge* input : {node.input(0), node.input(3), node.input(7)}) {
    if (input && IsFloat(input->element())) return nullptr;
  }
  return Make<IntegerMatMul, &kLinearInputs>(node);
}

}  // namespace

OperatorRows IntegerMatMulOperators() {
  static constexpr OperatorRow kRows[] = {
      {"MatMulInteger", Make<IntegerMatMul, &kIntegerInputs>},
      {"QLinearMatMul", MakeQLinearMatMul},
      {"com.microsoft.MatMulIntegerToFloat", Make<IntegerMatMul, &kToFloatInputs>},
      {"com.microsoft.QGemm", Make<IntegerMatMul, &kGemmInputs>},
      {"ortolan.QuantizedMatMul", Make<IntegerMatMul, &kLinearInputs>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
