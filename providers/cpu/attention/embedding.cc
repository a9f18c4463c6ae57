// com.microsoft.EmbedLayerNormalization: the first layer of a BERT.
#include <algorithm>

#include "base/copy/convert.h"
#include "base/threads/parallel.h"
#include "execute/operator.h"
#include "mlas/vector/elementwise.h"
#include "mlas/vector/normalize.h"

namespace ortolan::cpu {
namespace {

// A table stays in its own element type, since a run reads only a few of its rows.
class Table {
 public:
  Table(Binding& binding, int input) : input_(input) {
    if (!binding.has_input(input)) return;

    const ElementType type = binding.type(input);
    binding.ReadAs(input, type);
    rows_ = binding.shape(input)[0];
    width_ = binding.shape(input)[1];
    row_bytes_ = width_ * SizeOf(type);
    widen_ = FindConverter(type, ElementType::kFloat32);
    description_ = binding.Describe(input);
  }

  void Read(const Frame& frame, int64_t row, float* target) const {
    if (row < 0 || row >= rows_) Fail("index ", row, " is outside axis 0 of ", description_);
    widen_(frame.input<std::byte>(input_) + row * row_bytes_, target, width_);
  }

 private:
  int input_;
  int64_t rows_ = 0;
  int64_t width_ = 0;
  int64_t row_bytes_ = 0;
  Converter widen_ = nullptr;
  std::string description_;
};

class EmbedLayerNormalization final : public Kernel {
 public:
  explicit EmbedLayerNormalization(const Node& node) : epsilon_(node.Float("epsilon", 1e-12F)) {}

  void InferTypes(TypeRule& rule) const override {
    if (ArithmeticType(rule.type(kWords)) != ElementType::kFloat32) {
      FailOnElementType(rule.type(kWords));
    }
    if (!IsInteger(rule.type(kWordIds))) Fail(rule.Describe(kWordIds), ", must hold integers");
    if (!rule.has_output(kOutput)) Fail("output 0 is missing");

    rule.SetType(kOutput, rule.type(kWords));
    rule.SetType(kLengths, ElementType::kInt32);
    rule.SetType(kSum, rule.type(kWords));
  }

  void InferShapes(ShapeRule& rule) const override {
    rule.RequireRank(kWordIds, 2);
    rule.RequireRank(kWords, 2);
    const Shape& tokens = rule.shape(kWordIds);
    const Dim width = rule.shape(kWords)[1];

    const auto require_table = [&](int input) {
      rule.RequireRank(input, 2);
      rule.RequireType(input, rule.type(kWords));
      rule.RequireShape(input, {rule.shape(input)[0], width});
    };
    require_table(kPositions);
    if (rule.has_input(kSegmentIds) || rule.has_input(kSegments)) {
      require_table(kSegments);
      rule.RequireShape(kSegmentIds, tokens);
    }
    for (const int input : {kScale, kShift}) {
      rule.RequireType(input, rule.type(kWords));
      rule.RequireShape(input, {width});
    }
    if (rule.has_input(kMask)) rule.RequireShape(kMask, tokens);
    if (rule.has_input(kPositionIds)) {
      rule.RequireRank(kPositionIds, 2);
      const bool is_shared = rule.shape(kPositionIds)[0] == 1;
      rule.RequireShape(kPositionIds, {is_shared ? 1 : tokens[0], tokens[1]});
    }

    rule.SetShape(kOutput, {tokens[0], tokens[1], width});
    rule.SetShape(kLengths, {tokens[0]});
    rule.SetShape(kSum, {tokens[0], tokens[1], width});
  }

  Call Bind(Binding& binding) const override {
    binding.ComputeInFloat();
    for (const int input : {kWordIds, kSegmentIds, kMask, kPositionIds}) {
      binding.ReadAs(input, ElementType::kInt32);
    }
    const Table words(binding, kWords);
    const Table positions(binding, kPositions);
    const Table segments(binding, kSegments);
    const int64_t batch = binding.shape(kWordIds)[0];
    const int64_t length = binding.shape(kWordIds)[1];
    const int64_t width = binding.shape(kWords)[1];
    const int64_t position_count = binding.has_input(kPositionIds) ? binding.size(kPositionIds) : 0;
    const Scratch addends = binding.ReserveWorkerScratch(width * sizeof(float));

    const auto embed = [=](const Frame& frame, int64_t token, float* addend, float* sum) {
      const auto add = [&](const Table& table, int64_t row) {
        table.Read(frame, row, addend);
        const mlas::TileInput terms[] = {{sum, 0, 1}, {addend, 0, 1}};
        mlas::ActiveKernels().elementwise->binary(mlas::BinaryKind::kAdd, terms, sum, 1, width);
      };
      words.Read(frame, frame.input<int32_t>(kWordIds)[token], sum);
      add(positions, position_count > 0 ? frame.input<int32_t>(kPositionIds)[token % position_count]
                                        : token % length);
      if (const int32_t* ids = frame.input<int32_t>(kSegmentIds)) add(segments, ids[token]);
    };

    return [=, this, sum_output = binding.has_output(kSum) ? kSum : kOutput](const Frame& frame) {
      const auto embed_tokens = [&](int64_t begin, int64_t end, int worker) {
        for (int64_t token = begin; token < end; ++token) {
          float* sum = frame.output<float>(sum_output) + token * width;
          embed(frame, token, frame.scratch<float>(addends, worker), sum);
          Normalize(frame, sum, width, frame.output<float>(kOutput) + token * width);
        }
      };
      if (width > 0) ParallelRanges(frame.workers(), batch * length, 6 * width, embed_tokens);
      if (frame.output(kLengths) != nullptr) CountTokens(frame, batch, length);
    };
  }

 private:
  // clang-format off
  enum Input {
    kWordIds, kSegmentIds, kWords, kPositions, kSegments, kScale, kShift, kMask, kPositionIds
  };
  // clang-format on
  enum Output { kOutput, kLengths, kSum };

  void Normalize(const Frame& frame, const float* sum, size_t width, float* output) const {
    mlas::ActiveKernels().normalization->each_row({.rows = 1,
                                                   .columns = width,
                                                   .epsilon = epsilon_,
                                                   .input = sum,
                                                   .scale = frame.input<float>(kScale),
                                                   .shift = frame.input<float>(kShift),
                                                   .output = output});
  }

  static void CountTokens(const Frame& frame, int64_t batch, int64_t length) {
    const int32_t* mask = frame.input<int32_t>(kMask);
    for (int64_t entry = 0; entry < batch; ++entry) {
      frame.output<int32_t>(kLengths)[entry] =
          mask != nullptr ? std::count(mask + entry * length, mask + (entry + 1) * length, 1) : 0;
    }
  }

  float epsilon_;
};

}  // namespace

OperatorRows EmbeddingOperators() {
  static constexpr OperatorRow kRows[] = {
      {"com.microsoft.EmbedLayerNormalization", Make<EmbedLayerNormalization>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
