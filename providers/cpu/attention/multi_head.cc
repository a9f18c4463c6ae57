// com.microsoft.MultiHeadAttention, and com.microsoft.Attention, which projects its input first.
#include <array>

#include "base/threads/parallel.h"
#include "cpu/attention/cache.h"
#include "cpu/attention/live_rows.h"
#include "cpu/linear/projection.h"
#include "mlas/vector/elementwise.h"

namespace ortolan::cpu {
namespace {

// The positions of the inputs that the two operators share.
struct Ports {
  int padding;
  int score_bias;
  int past_key;
  int past_value;
  int past_length;
  int present_value;
};

constexpr int kPresentKey = 1;
constexpr int kScores = 3;

// All that follows once query, key and value are known.
class MultiHead : public AttendingKernel {
 protected:
  MultiHead(const Node& node, const Ports& ports, bool shares_buffer)
      : heads_(node.IntIn("num_heads", kPositive)),
        ports_(ports),
        shares_buffer_(shares_buffer),
        scale_(node.Float("scale", 0)),
        penalty_(node.Float("mask_filter_value", -10000)),
        is_causal_(node.Flag("unidirectional")) {}

  // With a shared buffer, the past has room to spare and an input tells how much of it is in use.
  Traits traits() const override {
    return {.deciding_inputs = shares_buffer_ ? InputSet(ports_.past_length) : 0,
            .updates = {{ports_.past_key, kPresentKey}, {ports_.past_value, ports_.present_value}}};
  }

  // Checks the rest of the inputs, sets the shapes of all outputs but the presents, and returns
  // how many rows those have.
  Dim InferRest(ShapeRule& rule, const HeadShape& query, const HeadShape& value) const {
    if (rule.type(0) == ElementType::kFloat64) FailOnElementType(rule.type(0));
    Dim past = rule.has_input(ports_.past_key) ? rule.shape(ports_.past_key).end()[-2] : 0;
    const Dim capacity = shares_buffer_ ? past : past + value.length;
    if (shares_buffer_) {
      rule.RequireSize(ports_.past_length, 1);
      const std::optional<Extents> used = rule.Integers(ports_.past_length);
      past = used ? Dim((*used)[0]) : Dim::Unknown();
      if (Differ(Max(past, 0), past) || Differ(Max(past + value.length, capacity), capacity)) {
        Fail(value.length, " keys do not fit after ", past, " in a cache of ", capacity);
      }
    }

    const Shape scores = {query.batch, heads_, query.length, past + value.length};
    RequireBroadcast(rule, ports_.score_bias, scores, "the scores'");
    if (rule.has_input(ports_.padding)) CheckPadding(rule, scores);
    rule.SetShape(0, {query.batch, query.length, value.size * heads_});
    rule.SetShape(kScores, scores);
    return capacity;
  }

  using Finish = std::function<void(const Frame&, const std::array<ConstHeads, 3>& operands)>;

  struct Sizes {
    int64_t batch, queries, added_keys, key_size, value_size;
  };

  Finish BindRest(Binding& binding, const Sizes& sizes) const {
    int64_t past =
        binding.has_input(ports_.past_key) ? binding.shape(ports_.past_key).end()[-2] : 0;
    const int64_t capacity = shares_buffer_ ? past : past + sizes.added_keys;
    if (shares_buffer_) past = (*binding.Integers(ports_.past_length))[0];

    const mlas::Attention bound = Describe(binding, sizes, past);
    const int64_t value_part = ports_.past_value == ports_.past_key ? 1 : 0;
    const Cache keys(binding,
                     {ports_.past_key, kPresentKey, sizes.batch, heads_, sizes.key_size, capacity});
    const Cache values(binding, {ports_.past_value, ports_.present_value, sizes.batch, heads_,
                                 sizes.value_size, capacity, value_part});
    const AttentionRunner runner(binding, bound, arithmetic());
    const bool skips_queries =
        ReadRowChoice(binding, kMultiHeadQueryChoice, sizes.batch, sizes.queries);

    const bool has_bounds = binding.has_input(ports_.padding) && binding.rank(ports_.padding) == 1;
    const bool has_starts = has_bounds && binding.size(ports_.padding) == 2 * sizes.batch;
    const Scratch spread = binding.ReserveScratch(
        has_bounds ? ByteSize(ElementType::kFloat32, Extents{sizes.batch, past + sizes.added_keys})
                   : 0);

    return [=, ports = ports_](const Frame& frame, const std::array<ConstHeads, 3>& operands) {
      const auto growth = [&](int64_t) { return Cache::Growth{past, sizes.added_keys}; };
      mlas::Attention attention = bound;
      if (skips_queries) attention.wanted_queries = frame.input<bool>(kMultiHeadQueryChoice);
      attention.query = operands[0];
      attention.key = keys.Append(frame, operands[1], growth);
      attention.value = values.Append(frame, operands[2], growth);
      attention.masks[0].values.data = frame.input<float>(ports.score_bias);
      attention.masks[1].values.data =
          has_bounds ? SpreadBounds(bound, frame.input<int32_t>(ports.padding), has_starts,
                                    frame.scratch<float>(spread))
                     : frame.input<float>(ports.padding);
      attention.output.data = frame.output<float>();
      attention.scores = frame.output<float>(kScores);
      runner.Run(frame, attention);
    };
  }

  int64_t heads_;

 private:
  // The padding is a mask [batch, keys] or [batch, queries, keys], or a list that starts with
  // where each entry's keys end. A list of twice the batch size goes on with where they start.
  void CheckPadding(const ShapeRule& rule, const Shape& scores) const {
    rule.RequireRank(ports_.padding, 1, 3);
    const Shape& shape = rule.shape(ports_.padding);
    const Dim batch = scores[0];
    if (shape.size() == 2) {
      RequireBroadcast(rule, ports_.padding, {batch, scores[3]}, "the scores'");
    } else if (shape.size() == 3) {
      RequireBroadcast(rule, ports_.padding, {batch, scores[2], scores[3]}, "the scores'");
    } else if (Differ(shape[0], 2 * batch) && Differ(shape[0], 3 * batch + 2)) {
      rule.RequireSize(ports_.padding, batch);
    }
  }

  mlas::Attention Describe(Binding& binding, const Sizes& sizes, int64_t past) const {
    mlas::Attention attention;
    attention.batch = sizes.batch;
    attention.heads = attention.key_heads = heads_;
    attention.queries = sizes.queries;
    attention.keys = past + sizes.added_keys;
    attention.key_size = sizes.key_size;
    attention.value_size = sizes.value_size;
    attention.output = WriteHeads(binding, sizes.value_size);

    attention.scale = ScaleOrDefault(scale_, sizes.key_size);
    attention.masks[0] = ReadMask(binding, ports_.score_bias);
    attention.masks[1] = ReadPadding(binding, past + sizes.added_keys);
    attention.span = {past + sizes.added_keys, past};
    attention.right_window = is_causal_ && sizes.queries > 1 ? 0 : -1;
    attention.reports_scores = binding.has_output(kScores);
    attention.score_stage = mlas::ScoreStage::kMasked;
    return attention;
  }

  mlas::AttentionMask ReadPadding(Binding& binding, int64_t keys) const {
    constexpr mlas::MaskKind kKind = mlas::MaskKind::kPenalize;
    if (!binding.has_input(ports_.padding)) return {};
    if (binding.rank(ports_.padding) == 1) {
      binding.ReadAs(ports_.padding, ElementType::kInt32);
      return {HeadLayout(keys, 0, 0), false, kKind, penalty_};
    }

    // Its first axis is the batch, wherever broadcasting would put it.
    mlas::AttentionMask mask = ReadMask(binding, ports_.padding, kKind, penalty_);
    ptrdiff_t& first =
        binding.rank(ports_.padding) == 2 ? mask.values.position_stride : mask.values.head_stride;
    std::swap(first, mask.values.batch_stride);
    return mask;
  }

  static const float* SpreadBounds(const mlas::Attention& attention, const int32_t* bounds,
                                   bool has_starts, float* mask) {
    const auto keys = static_cast<int64_t>(attention.keys);
    for (size_t batch = 0; batch < attention.batch; ++batch) {
      const int64_t start = has_starts ? bounds[attention.batch + batch] : 0;
      for (int64_t key = 0; key < keys; ++key) {
        mask[batch * keys + key] = key >= start && key < bounds[batch] ? 1 : 0;
      }
    }
    return mask;
  }

  Ports ports_;
  bool shares_buffer_;
  float scale_;
  float penalty_;
  bool is_causal_;
};

class MultiHeadAttention final : public MultiHead {
 public:
  explicit MultiHeadAttention(const Node& node)
      : MultiHead(node, {4, 5, kPastKey, kPastValue, kPastLength, kPresentValue},
                  node.input(kPastKey) && node.input(kPastLength)) {}

  void InferShapes(ShapeRule& rule) const override {
    RequireFloats(rule, {kQuery, kKey, kValue, kBias, kPastKey, kPastValue});
    const HeadShape query = ShapeOf(rule, kQuery);
    const HeadShape key = ShapeOf(rule, kKey);
    const HeadShape value = ShapeOf(rule, kValue);
    CheckHeads(query, key, value);
    for (const Dim heads : {query.heads, key.heads}) Unify(heads, heads_, "the head counts");
    if (rule.has_input(kBias)) rule.RequireSize(kBias, (2 * key.size + value.size) * heads_);

    if (rule.has_input(kPastKey) || rule.has_input(kPastValue)) {
      rule.RequireRank(kPastKey, 4);
      const Dim past = rule.shape(kPastKey)[2];
      rule.RequireShape(kPastKey, {key.batch, heads_, past, key.size});
      rule.RequireShape(kPastValue, {key.batch, heads_, past, value.size});
    }
    if (rule.has_input(kBeams)) {
      rule.RequireRank(kBeams, 3);
      if (Differ(rule.shape(kBeams)[1], 1)) {
        Fail(ErrorCode::kNotImplemented, "cache_indirection over several beams is not implemented");
      }
    }

    const Dim capacity = InferRest(rule, query, value);
    rule.SetShape(kPresentKey, {key.batch, heads_, capacity, key.size});
    rule.SetShape(kPresentValue, {key.batch, heads_, capacity, value.size});
  }

  Call Bind(Binding& binding) const override {
    binding.ComputeInFloat();
    const std::array<Source, 3> sources = {Read(binding, kQuery), Read(binding, kKey),
                                           Read(binding, kValue)};
    const Finish finish =
        BindRest(binding, {binding.shape(kQuery)[0], sources[kQuery].length, sources[kKey].length,
                           sources[kKey].size, sources[kValue].size});

    return [=, this, batch = binding.shape(kQuery)[0]](const Frame& frame) {
      std::array<ConstHeads, 3> operands;
      for (const int part : {kQuery, kKey, kValue}) {
        const Source& source = sources[part];
        operands[part] = At(source.layout, frame.input<float>(source.input) + source.offset);
        if (!source.takes_bias) continue;

        const float* bias = frame.input<float>(kBias) + part * heads_ * sources[kKey].size;
        operands[part] = AddBias(frame, source, batch, operands[part], bias);
      }
      finish(frame, operands);
    };
  }

 private:
  enum Input { kQuery, kKey, kValue, kBias, kPastKey = 6, kPastValue, kPastLength, kBeams };
  static constexpr int kPresentValue = 2;

  // Where the query, key or value is. An input of rank 5 is [batch, length, heads, parts, size],
  // and holds the absent inputs that follow it too.
  struct Source {
    int input;
    int64_t offset, length, size;
    ConstHeads layout;
    bool takes_bias;
    Scratch biased;
  };

  static int Holder(const Operands& operands, int part) {
    while (part > kQuery && !operands.has_input(part)) --part;
    return part;
  }

  HeadShape ShapeOf(const ShapeRule& rule, int part) const {
    const int input = Holder(rule, part);
    if (input == part && rule.rank(input) != 5) return ShapeOfHeads(rule, input, heads_);

    rule.RequireRank(input, 5);
    const Shape& shape = rule.shape(input);
    Unify(shape[3], 3 - input, "the number of packed parts");
    return {shape[0], shape[2], shape[1], shape[4]};
  }

  Source Read(Binding& binding, int part) const {
    const int input = Holder(binding, part);
    const Extents& shape = binding.shape(input);
    Source source = {.input = input,
                     .length = shape[shape.size() == 4 ? 2 : 1],
                     .size = shape.size() == 3 ? shape[2] / heads_ : shape.back()};
    if (shape.size() == 5) {
      const Extents strides = ReadRows(binding, input);
      source.offset = (part - input) * strides[3];
      source.layout = HeadLayout(strides[0], strides[2], strides[1]);
    } else {
      source.layout = ReadHeads(binding, input, source.size);
    }

    // Keys and values that are already cut into heads come from a cache, with their bias in them.
    source.takes_bias = binding.has_input(kBias) && shape.size() != 4;
    if (source.takes_bias) {
      source.biased = binding.ReserveScratch(binding.size(input) * sizeof(float));
    }
    return source;
  }

  ConstHeads AddBias(const Frame& frame, const Source& source, int64_t batch,
                     const ConstHeads& operand, const float* bias) const {
    float* biased = frame.scratch<float>(source.biased);
    const int64_t size = source.size;
    const auto add_to_heads = [&](int64_t begin, int64_t end, int) {
      for (int64_t head = begin; head < end; ++head) {
        const mlas::TileInput terms[] = {
            {operand.Row(head / heads_, head % heads_, 0), operand.position_stride, 1},
            {bias + head % heads_ * size, 0, 1}};
        mlas::ActiveKernels().elementwise->binary(mlas::BinaryKind::kAdd, terms,
                                                  biased + head * source.length * size,
                                                  source.length, size);
      }
    };
    ParallelRanges(frame.workers(), batch * heads_, source.length * size, add_to_heads);
    return At<const float>(PackedHeads(heads_, source.length, size), biased);
  }
};

// Its past and present are the keys stacked on the values.
class ProjectingAttention final : public MultiHead {
 public:
  explicit ProjectingAttention(const Node& node)
      : MultiHead(node, {3, 5, kPast, kPast, 6, kPresentKey},
                  node.Flag("past_present_share_buffer")),
        widths_(node.Ints("qkv_hidden_sizes")) {
    if (node.Flag("do_rotary")) Fail(ErrorCode::kNotImplemented, "do_rotary is not implemented");

    const auto divides = [&](int64_t width) { return width > 0 && width % heads_ == 0; };
    if (!widths_.empty() && (widths_.size() != 3 || widths_[0] != widths_[1] ||
                             !std::ranges::all_of(widths_, divides))) {
      Fail("qkv_hidden_sizes ", widths_, " must be three multiples of ", heads_,
           ", the first two equal");
    }
  }

  void InferShapes(ShapeRule& rule) const override {
    RequireFloats(rule, {kInput, kBias, kPast});
    rule.RequireRank(kInput, 3);
    rule.RequireRank(kWeights, 2);
    rule.RequireType(kWeights, rule.type(kInput));
    const Shape& input = rule.shape(kInput);
    const Dim width = rule.shape(kWeights)[1];
    const Dim key_size = widths_.empty() ? FloorDivide(width, 3 * heads_) : widths_[0] / heads_;
    const Dim value_size = widths_.empty() ? key_size : widths_[2] / heads_;
    rule.RequireShape(kWeights, {input[2], (2 * key_size + value_size) * heads_});
    if (rule.has_input(kBias)) rule.RequireSize(kBias, width);

    if (rule.has_input(kPast) || rule.has_output(kPresentKey)) {
      Unify(key_size, value_size, "the sizes of cached keys and values");
    }
    if (rule.has_input(kPast)) {
      rule.RequireRank(kPast, 5);
      rule.RequireShape(kPast, {2, input[0], heads_, rule.shape(kPast)[3], key_size});
    }

    const HeadShape value = {input[0], heads_, input[1], value_size};
    const Dim capacity = InferRest(rule, value, value);
    rule.SetShape(kPresentKey, {2, input[0], heads_, capacity, key_size});
  }

  void Prepare(Preparation& preparation) override {
    MultiHead::Prepare(preparation);
    if (weights_.Prepare(preparation)) preparation.Release(kWeights);
  }

  Call Bind(Binding& binding) const override {
    binding.ComputeInFloat();
    const Extents input = binding.shape(kInput);
    const int64_t width = binding.shape(kWeights)[1];
    const int64_t key_width = widths_.empty() ? width / 3 : widths_[0];
    const int64_t key_size = key_width / heads_;
    const int64_t value_size = (width - 2 * key_width) / heads_;

    const std::shared_ptr<const BoundProjection> weights = weights_.Bind(binding);
    const Scratch projected =
        binding.ReserveScratch(ByteSize(ElementType::kFloat32, Extents{input[0], input[1], width}));
    const Finish finish = BindRest(binding, {input[0], input[1], input[1], key_size, value_size});

    return [=](const Frame& frame) {
      float* rows = frame.scratch<float>(projected);
      weights->Start(frame);
      weights->Multiply(
          frame,
          {0, input[0] * input[1], frame.input(kInput), input[2], frame.input(kBias), rows, width},
          frame.workers());

      const auto part = [&](int64_t index, int64_t size) {
        return At<const float>(HeadLayout(input[1] * width, size, width), rows + index * key_width);
      };
      finish(frame, {part(0, key_size), part(1, key_size), part(2, value_size)});
    };
  }

 private:
  enum Input { kInput, kWeights, kBias, kPast = 4 };

  Extents widths_;
  Projection weights_{{.input = kWeights}};
};

}  // namespace

OperatorRows MultiHeadOperators() {
  static constexpr OperatorRow kRows[] = {
      {"com.microsoft.Attention", Make<ProjectingAttention>},
      {"com.microsoft.MultiHeadAttention", Make<MultiHeadAttention>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
