// Elementwise operators from bytes to bytes.
#include <algorithm>

#include "base/copy/walk.h"
#include "base/threads/parallel.h"
#include "cpu/quantized/scales.h"

namespace ortolan::cpu {
namespace {

enum class Arithmetic : uint8_t { kAdd, kMultiply };

// The inputs are two operands, each followed by its scale and zero point, and those of the output.
class QLinearArithmetic final : public Kernel {
 public:
  QLinearArithmetic(const Node& node, Arithmetic arithmetic)
      : arithmetic_(arithmetic), limits_(node) {}

  void InferTypes(TypeRule& rule) const override {
    RequireBytes(rule, kFirst);
    for (const int input : {kFirst + 2, kSecond, kSecond + 2, kOutputScale + 1}) {
      RequireSameType(rule, input, kFirst);
    }
    for (const int input : {kFirst + 1, kSecond + 1, kOutputScale}) {
      rule.RequireType(input, ElementType::kFloat32);
    }
    rule.SetType(0, rule.type(kFirst));
  }

  void InferShapes(ShapeRule& rule) const override {
    for (const int scale : {kFirst + 1, kSecond + 1, kOutputScale}) {
      RequireScalar(rule, scale);
      RequireScalar(rule, scale + 1);
    }
    rule.SetShape(0, Broadcast(rule.shape(kFirst), rule.shape(kSecond)));
  }

  Call Bind(Binding& binding) const override {
    const Extents& shape = binding.output_shape();
    AxisOrder order = RowMajorOrder(shape.size());
    for (const int input : {kSecond, kFirst}) {
      if (binding.shape(input) == shape) order = binding.order(input);
    }

    const Extents strides[] = {ReadOperand(binding, kFirst, order),
                               ReadOperand(binding, kSecond, order),
                               binding.WriteInOrder(0, order)};
    Walk walk(shape, order, strides);
    walk.LimitTiles(kLeastCostPerTask);

    const IntegerRange range = limits_.Within(binding.output_type());
    return [=, this, is_signed = IsSigned(binding.output_type())](const Frame& frame) {
      const auto operand = [&](int input, size_t index) {
        return mlas::ByteOperand{frame.input<uint8_t>(input), walk.columns().strides[index] != 0,
                                 ScaleAt(frame, input + 1),
                                 ZeroPointAt(frame, input + 2, is_signed)};
      };
      const mlas::ByteArithmetic whole = {operand(kFirst, 0),
                                          operand(kSecond, 1),
                                          is_signed,
                                          ScaleAt(frame, kOutputScale),
                                          ZeroPointAt(frame, kOutputScale + 1, is_signed),
                                          range.low,
                                          range.high};
      walk.Run(frame.workers(), 1, [&](const Walk::Tile& tile, int) {
        Compute(whole, walk, tile, frame.output<uint8_t>());
      });
    };
  }

 private:
  static constexpr int kFirst = 0;
  static constexpr int kSecond = 3;
  static constexpr int kOutputScale = 6;

  // Reads an operand in the output's order, so that its innermost stride is 0 or 1.
  static Extents ReadOperand(Binding& binding, int input, const AxisOrder& output_order) {
    const int64_t missing = std::ssize(output_order) - binding.rank(input);
    AxisOrder order;
    for (const int64_t axis : output_order) {
      if (axis >= missing) order.push_back(axis - missing);
    }

    if (binding.shape(input) == binding.output_shape()) binding.AllowInPlace(0, input);
    return BroadcastStrides(binding.shape(input), binding.ReadInOrder(input, order),
                            binding.output_shape());
  }

  void Compute(const mlas::ByteArithmetic& whole, const Walk& walk, const Walk::Tile& tile,
               uint8_t* output) const {
    const mlas::QuantizeKernels& kernels = *mlas::ActiveKernels().quantize;
    const auto compute = arithmetic_ == Arithmetic::kAdd ? kernels.add : kernels.multiply;

    for (int64_t row = 0; row < tile.rows; ++row) {
      const auto start = [&](size_t index) {
        return tile.offsets[index] + row * walk.rows().strides[index];
      };
      mlas::ByteArithmetic part = whole;
      part.first.data += start(0);
      part.second.data += start(1);
      compute(part, output + start(2), tile.columns);
    }
  }

  Arithmetic arithmetic_;
  OutputLimits limits_;
};

// Replaces each byte by its entry in a table of 256, which is indexed by the byte's bits.
class LookUp final : public Kernel {
 public:
  void InferTypes(TypeRule& rule) const override {
    RequireBytes(rule, 0);
    RequireBytes(rule, 1);
    rule.SetType(0, rule.type(1));
  }

  void InferShapes(ShapeRule& rule) const override {
    rule.RequireSize(1, 256);
    rule.SetShape(0, rule.shape(0));
  }

  Call Bind(Binding& binding) const override {
    binding.ReadInOrder(0, binding.order(0));
    binding.WriteInOrder(0, binding.order(0));
    binding.AllowInPlace(0, 0);

    return [count = binding.size(0)](const Frame& frame) {
      ParallelRanges(frame.workers(), count, 1, [&](int64_t begin, int64_t end, int) {
        mlas::ActiveKernels().quantize->look_up(frame.input<uint8_t>(1),
                                                frame.input<uint8_t>(0) + begin,
                                                frame.output<uint8_t>() + begin, end - begin);
      });
    };
  }
};

}  // namespace

OperatorRows ByteElementwiseOperators() {
  static constexpr OperatorRow kRows[] = {
      {"com.microsoft.QLinearAdd", Make<QLinearArithmetic, Arithmetic::kAdd>},
      {"com.microsoft.QLinearMul", Make<QLinearArithmetic, Arithmetic::kMultiply>},
      {"ortolan.LookUp", Make<LookUp>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
