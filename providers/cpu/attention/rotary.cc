#include "cpu/attention/rotary.h"

#include <limits>

#include "base/threads/parallel.h"
#include "mlas/attention/attention_kernels.h"

namespace ortolan::cpu {

void Rotate(const Frame& frame, const Rotary& rotary, const ConstHeads& input,
            const mlas::Heads<float>& output,
            mlas::FunctionRef<int64_t(int64_t batch, int64_t token)> position) {
  const auto rotate = mlas::ActiveKernels().attention->rotate;
  const auto rotate_tokens = [&](int64_t begin, int64_t end, int) {
    for (int64_t index = begin; index < end; ++index) {
      const int64_t batch = index / rotary.length;
      const int64_t token = index % rotary.length;
      const int64_t row = position(batch, token);
      if (row < 0 || row >= rotary.table_rows) {
        Fail("position ", row, " is outside the ", rotary.table_rows, " rows of the cosine cache");
      }

      const mlas::Rotation rotation = {
          static_cast<size_t>(rotary.size), static_cast<size_t>(rotary.pairs), rotary.interleaved,
          frame.input<float>(rotary.cosine_input) + row * rotary.table_stride,
          frame.input<float>(rotary.sine_input) + row * rotary.table_stride};
      for (int64_t head = 0; head < rotary.heads; ++head) {
        rotate(rotation, input.Row(batch, head, token), output.Row(batch, head, token));
      }
    }
  };
  ParallelRanges(frame.workers(), rotary.batch * rotary.length, rotary.heads * rotary.size,
                 rotate_tokens);
}

int64_t PositionAfter(int64_t first, int64_t steps) {
  return std::min(first, std::numeric_limits<int64_t>::max() - steps) + steps;
}

namespace {

// The standard's operator and com.microsoft's. The standard's may come without positions, and then
// has a row of its tables for each token. The other may have only the first token's position.
class RotaryEmbedding final : public Kernel {
 public:
  RotaryEmbedding(const Node& node, bool is_standard)
      : is_standard_(is_standard),
        positions_(is_standard ? 3 : 1),
        cosines_(is_standard ? 1 : 2),
        heads_(node.IntIn("num_heads", kNotNegative, 0)),
        turned_(node.IntIn("rotary_embedding_dim", kNotNegative, 0)),
        interleaved_(node.Flag("interleaved")) {}

  void InferShapes(ShapeRule& rule) const override {
    RequireFloats(rule, {0, cosines_, cosines_ + 1});
    rule.RequireRank(0, 3, 4);
    rule.SetShape(0, rule.shape(0));

    const bool has_positions = rule.has_input(positions_) || !is_standard_;
    rule.RequireRank(cosines_, has_positions ? 2 : 3);
    const Shape& table = rule.shape(cosines_);
    rule.RequireShape(cosines_ + 1, table);
    if (!rule.shape(0).back().known() || !table.back().known()) return;

    const int64_t width = rule.shape(0).back().value();
    const HeadShape input = ShapeOfHeads(rule, 0, Heads(width, table.back().value()));
    const int64_t turned = turned_ > 0 ? turned_ : input.size.value();
    if (turned > input.size.value() || turned % 2 != 0) {
      Fail("cannot turn ", turned, " elements of heads of size ", input.size, " in pairs");
    }
    if (table.back() != turned / 2 && (is_standard_ || table.back() * 2 != input.size)) {
      Fail(rule.Describe(cosines_), ", must have rows of ", turned / 2);
    }

    if (has_positions && !is_standard_ && rule.rank(positions_) <= 1) {
      rule.RequireSize(positions_, 1);
      return;
    }
    const int tokens = has_positions ? positions_ : cosines_;
    rule.RequireRank(tokens, has_positions ? 2 : 3);
    if (rule.shape(tokens)[0] != 1) Unify(rule.shape(tokens)[0], input.batch, "the batch sizes");
    Unify(rule.shape(tokens)[1], input.length, "the sequence lengths");
  }

  Call Bind(Binding& binding) const override {
    if (binding.ComputeInFloat() != ElementType::kFloat32) FailOnElementType(binding.type(0));
    binding.ReadAs(positions_, ElementType::kInt64);
    const Extents& shape = binding.shape(0);
    const Extents& table = binding.shape(cosines_);
    const bool is_joined = shape.size() == 3;

    Rotary rotary = {.batch = shape[0], .length = shape.end()[-2], .interleaved = interleaved_};
    rotary.heads = is_joined ? Heads(shape[2], table.back()) : shape[1];
    rotary.size = is_joined ? shape[2] / rotary.heads : shape[3];
    rotary.pairs = (turned_ > 0 ? turned_ : rotary.size) / 2;
    rotary.cosine_input = cosines_;
    rotary.sine_input = cosines_ + 1;
    rotary.table_rows = ElementCount(table, 0, table.size() - 1);
    rotary.table_stride = table.back();

    const ConstHeads input = ReadHeads(binding, 0, rotary.size);
    const mlas::Heads<float> output = WriteHeads(binding, rotary.size);
    binding.AllowInPlace(0, 0);

    const Extents& tokens = binding.has_input(positions_) ? binding.shape(positions_) : table;
    const bool counts_up = tokens.size() <= 1;
    const int64_t batch_stride = counts_up || tokens[0] == 1 ? 0 : rotary.length;
    return [=, this](const Frame& frame) {
      const int64_t* positions = frame.input<int64_t>(positions_);
      Rotate(frame, rotary, At(input, frame.input<float>(0)), At(output, frame.output<float>()),
             [&](int64_t batch, int64_t token) {
               if (counts_up) return PositionAfter(positions[0], token);
               const int64_t index = batch * batch_stride + token;
               return positions != nullptr ? positions[index] : index;
             });
    };
  }

 private:
  // For com.microsoft, a table that turns whole heads tells their size.
  int64_t Heads(int64_t width, int64_t table_width) const {
    if (is_standard_ || turned_ > 0 || table_width == 0) return heads_;
    return std::max<int64_t>(width / (2 * table_width), 1);
  }

  bool is_standard_;
  int positions_;
  int cosines_;  // The sines follow.
  int64_t heads_;
  int64_t turned_;
  bool interleaved_;
};

}  // namespace

OperatorRows RotaryOperators() {
  static constexpr OperatorRow kRows[] = {
      {"RotaryEmbedding", Make<RotaryEmbedding, true>},
      {"com.microsoft.RotaryEmbedding", Make<RotaryEmbedding, false>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
