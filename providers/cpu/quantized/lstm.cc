// com.microsoft.DynamicQuantizeLSTM: an LSTM with 8-bit weights, which quantizes the input once and
// the state at every step.
#include <algorithm>

#include "cpu/quantized/integer_product.h"
#include "cpu/recurrent/recurrent.h"

namespace ortolan::cpu {
namespace {

constexpr int kMostDirections = 2;

// Weights are [directions, depth, columns]. Scales and zero points are [directions], or
// [directions, columns].
struct WeightInputs {
  int codes;
  int scales;
  int zero_points;
};

using PackedStack = std::array<std::shared_ptr<const void>, kMostDirections>;

mlas::IntegerMatrix MatrixOf(const Extents& shape, ElementType type, bool per_column) {
  const auto columns = static_cast<size_t>(shape[2]);
  return {.is_signed = IsSigned(type),
          .depth = static_cast<size_t>(shape[1]),
          .columns = columns,
          .depth_stride = columns,
          .column_stride = 1,
          .zero_point_step = per_column};
}

mlas::IntegerMatrix Locate(mlas::IntegerMatrix matrix, int64_t direction, const uint8_t* codes,
                           const uint8_t* zero_points) {
  matrix.data = codes + direction * matrix.depth * matrix.columns;
  matrix.zero_points = zero_points + direction * (matrix.zero_point_step != 0 ? matrix.columns : 1);
  return matrix;
}

class DynamicProjection final : public BoundProjection {
 public:
  DynamicProjection(Binding& binding, const WeightInputs& inputs, const PackedStack& packed,
                    int64_t rows)
      : inputs_(inputs),
        packed_(packed),
        directions_(binding.shape(inputs.codes)[0]),
        matrix_(MatrixOf(binding.shape(inputs.codes), binding.type(inputs.codes),
                         binding.rank(inputs.scales) == 2)),
        conv_({.shape = mlas::ProductShape(rows, matrix_.depth, matrix_.columns),
               .pixel_stride = matrix_.depth}) {
    if (packed_[0]) binding.Ignore(inputs.codes);
    for (int64_t direction = 0; direction < directions_; ++direction) {
      work_[direction] = {
          binding.ReserveScratch(packed_[0] ? 0 : mlas::MostIntegerFilterBytes(conv_.shape)),
          binding.ReserveScratch(rows * matrix_.depth),
          binding.ReserveScratch(mlas::IntegerConvScratchBytes(conv_, binding.worker_count()))};
    }
  }

  void Start(const Frame& frame) const override {
    for (int64_t direction = 0; direction < directions_ && !packed_[0]; ++direction) {
      const mlas::IntegerMatrix weights =
          Locate(matrix_, direction, frame.input<uint8_t>(inputs_.codes),
                 frame.input<uint8_t>(inputs_.zero_points));
      mlas::PackIntegerFilter(conv_.shape, weights, frame.scratch(work_[direction].filter));
    }
  }

  // The layer's left operands have no gaps, and the same number of rows at every call.
  mlas::Arithmetic arithmetic() const override { return mlas::Arithmetic::kBytes; }

  void Multiply(const Frame& frame, const ProjectionCall& call,
                mlas::Workers& workers) const override {
    const mlas::QuantizeKernels& kernels = *mlas::ActiveKernels().quantize;
    const Work& work = work_[call.matrix];
    const auto* left = static_cast<const float*>(call.left);
    const size_t count = call.rows * matrix_.depth;
    const DynamicScale chosen(kernels.find_range(left, count));
    kernels.quantize(left, frame.scratch<uint8_t>(work.bytes), count,
                     {&chosen.scale, &chosen.zero_point});

    const size_t scale_step = matrix_.zero_point_step;
    mlas::IntegerConv conv = conv_;
    conv.input = frame.scratch<uint8_t>(work.bytes);
    conv.zero_point = static_cast<int>(chosen.zero_point);
    conv.filter = packed_[0] ? packed_[call.matrix].get() : frame.scratch(work.filter);
    conv.result = {call.output,
                   static_cast<size_t>(call.output_stride),
                   {.kind = mlas::IntegerOutput::kFloat,
                    .input_scale = chosen.scale,
                    .weight_scales = frame.input<float>(inputs_.scales) +
                                     call.matrix * (scale_step != 0 ? matrix_.columns : 1),
                    .scale_step = scale_step,
                    .float_bias = static_cast<const float*>(call.bias)}};
    mlas::ConvolveIntegers(conv, frame.scratch(work.scratch), workers);
  }

 private:
  struct Work {
    Scratch filter, bytes, scratch;
  };

  WeightInputs inputs_;
  const PackedStack& packed_;
  int64_t directions_;
  mlas::IntegerMatrix matrix_;
  mlas::IntegerConv conv_;
  Work work_[kMostDirections];
};

class DynamicQuantizeLstm final : public Recurrent {
 public:
  explicit DynamicQuantizeLstm(const Node& node)
      : Recurrent(node, CellKind::kLstm, /*depth_first=*/true) {
    if (node.Flag("layout")) Fail("the batch cannot come first");
  }

  void InferTypes(TypeRule& rule) const override {
    rule.RequireType(kInput, ElementType::kFloat32);
    RequireFloats(rule, {kBias, kState, kMemory, kPeepholes});
    for (const WeightInputs& inputs : kInputs) {
      RequireBytes(rule, inputs.codes);
      rule.RequireType(inputs.scales, ElementType::kFloat32);
      rule.RequireType(inputs.zero_points, rule.type(inputs.codes));
    }
    Recurrent::InferTypes(rule);
  }

  void InferShapes(ShapeRule& rule) const override {
    Recurrent::InferShapes(rule);
    for (const WeightInputs& inputs : kInputs) CheckScales(rule, inputs, rule.shape(inputs.codes));
  }

  void Prepare(Preparation& preparation) override {
    for (size_t index = 0; index < std::size(kInputs); ++index) {
      const WeightInputs& inputs = kInputs[index];
      const Tensor* codes = preparation.constant(inputs.codes);
      const Tensor* zero_points = preparation.constant(inputs.zero_points);
      if (!codes || !zero_points || !preparation.shape(inputs.scales)) continue;
      if (codes->rank() != 3 || codes->size() == 0 || codes->shape()[0] > kMostDirections) continue;
      CheckScales(preparation, inputs, ToShape(codes->shape()));

      const mlas::IntegerMatrix matrix =
          MatrixOf(codes->shape(), codes->type(), zero_points->rank() == 2);
      for (int64_t direction = 0; direction < codes->shape()[0]; ++direction) {
        packed_[index][direction] = PackIntegerWeights(
            preparation, inputs.codes, mlas::ProductShape(0, matrix.depth, matrix.columns),
            Locate(matrix, direction, codes->data<uint8_t>(), zero_points->data<uint8_t>()),
            Message("direction ", direction));
      }
      preparation.Release(inputs.codes);
    }
  }

 private:
  static constexpr WeightInputs kInputs[] = {{kWeights, 8, 9}, {kStateWeights, 10, 11}};

  static void CheckScales(const Operands& operands, const WeightInputs& inputs,
                          const Shape& codes) {
    const Shape expected =
        operands.rank(inputs.scales) == 2 ? Shape{codes[0], codes[2]} : Shape{codes[0]};
    operands.RequireShape(inputs.scales, expected);
    operands.RequireShape(inputs.zero_points, expected);
  }

  Products BindProducts(Binding& binding) const override {
    const Extents& input = binding.shape(kInput);
    return {
        std::make_shared<DynamicProjection>(binding, kInputs[0], packed_[0], input[0] * input[1]),
        std::make_shared<DynamicProjection>(binding, kInputs[1], packed_[1], input[1])};
  }

  PackedStack packed_[2];
};

}  // namespace

OperatorRows QuantizedLstmOperators() {
  static constexpr OperatorRow kRows[] = {
      {"com.microsoft.DynamicQuantizeLSTM", Make<DynamicQuantizeLstm>}};
  return kRows;
}

}  // namespace ortolan::cpu
