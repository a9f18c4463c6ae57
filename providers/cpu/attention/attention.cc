// The standard's Attention, and the operator that the rewrites make of attention written out.
#include <limits>

#include "cpu/attention/cache.h"
#include "cpu/attention/live_rows.h"

namespace ortolan::cpu {
namespace {

class Attention final : public AttendingKernel {
 public:
  explicit Attention(const Node& node)
      : heads_(node.IntIn("q_num_heads", kNotNegative, 0)),
        key_heads_(node.IntIn("kv_num_heads", kNotNegative, 0)),
        softcap_(node.Float("softcap", 0)),
        left_window_(Window(node, "left_window_size")),
        right_window_(node.Flag("is_causal") ? 0 : Window(node, "right_window_size")),
        pads_masks_(node.version >= 24) {
    if (node.Has("scale")) scale_ = node.Float("scale");

    score_stage_ = static_cast<mlas::ScoreStage>(node.IntIn("qk_matmul_output_mode", {0, 3}, 0));
  }

  void InferTypes(TypeRule& rule) const override {
    for (const int output : {kOutput, kPresentKey, kScores}) {
      rule.SetType(output, rule.type(kQuery));
    }
    rule.SetType(kPresentValue, rule.type(kValue));
  }

  void InferShapes(ShapeRule& rule) const override {
    const HeadShape query = ShapeOfHeads(rule, kQuery, heads_);
    const HeadShape key = ShapeOfHeads(rule, kKey, key_heads_);
    const HeadShape value = ShapeOfHeads(rule, kValue, key_heads_);
    CheckHeads(query, key, value);

    Dim keys = key.length;
    if (rule.has_input(kPastKey) || rule.has_input(kPastValue)) {
      if (rule.has_input(kKeyCounts)) Fail("nonpad_kv_seqlen cannot be used with a past");
      rule.RequireRank(kPastKey, 4);
      const Dim past = rule.shape(kPastKey)[2];
      rule.RequireShape(kPastKey, {key.batch, key.heads, past, key.size});
      rule.RequireShape(kPastValue, {key.batch, key.heads, past, value.size});
      keys = past + keys;
    }
    if (rule.has_input(kKeyCounts)) rule.RequireSize(kKeyCounts, query.batch);

    // A mask may stop short of the last keys.
    Dim masked_keys = keys;
    if (rule.has_input(kMask) && rule.rank(kMask) > 0) {
      masked_keys = Min(keys, rule.shape(kMask).back());
    }
    RequireBroadcast(rule, kMask, {query.batch, query.heads, query.length, masked_keys},
                     "the scores'");

    rule.SetShape(kOutput, rule.rank(kQuery) == 3
                               ? Shape{query.batch, query.length, query.heads * value.size}
                               : Shape{query.batch, query.heads, query.length, value.size});
    rule.SetShape(kPresentKey, {key.batch, key.heads, keys, key.size});
    rule.SetShape(kPresentValue, {key.batch, key.heads, keys, value.size});
    rule.SetShape(kScores, {query.batch, query.heads, query.length, keys});
  }

  Call Bind(Binding& binding) const override {
    for (int input = kQuery; input < kKeyCounts; ++input) {
      if (binding.has_input(input) && IsFloat(binding.type(input))) {
        binding.ReadAs(input, ElementType::kFloat32);
      }
    }
    for (const int output : {kOutput, kScores}) binding.WriteAs(output, ElementType::kFloat32);

    const int64_t past = binding.has_input(kPastKey) ? binding.shape(kPastKey)[2] : 0;
    const int64_t added = binding.shape(kKey).end()[-2];
    const mlas::Attention bound = Describe(binding, past, added);

    const auto bind_cache = [&](int input, int output, int64_t size) {
      return Cache(binding, {input, output, static_cast<int64_t>(bound.batch),
                             static_cast<int64_t>(bound.key_heads), size, past + added});
    };
    const Cache keys = bind_cache(kPastKey, kPresentKey, bound.key_size);
    const Cache values = bind_cache(kPastValue, kPresentValue, bound.value_size);
    const Scratch spans = binding.ReserveScratch(bound.batch * sizeof(mlas::AttentionSpan));
    const AttentionRunner runner(binding, bound, arithmetic());

    return [=](const Frame& frame) {
      const auto growth = [&](int64_t) { return Cache::Growth{past, added}; };
      mlas::Attention attention = bound;
      attention.query.data = frame.input<float>(kQuery);
      attention.key = keys.Append(frame, At(bound.key, frame.input<float>(kKey)), growth);
      attention.value = values.Append(frame, At(bound.value, frame.input<float>(kValue)), growth);
      attention.masks[0].values.data = frame.input<float>(kMask);
      attention.output.data = frame.output<float>(kOutput);
      attention.scores = frame.output<float>(kScores);
      if (const int64_t* counts = frame.input<int64_t>(kKeyCounts)) {
        attention.spans = FindSpans(bound, counts, frame.scratch<mlas::AttentionSpan>(spans));
      }
      runner.Run(frame, attention);
    };
  }

 private:
  enum Input { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kKeyCounts };
  enum Output { kOutput, kPresentKey, kPresentValue, kScores };

  static int64_t Window(const Node& node, std::string_view attribute) {
    return node.IntIn(attribute, {-1, INT64_MAX}, -1);
  }

  mlas::Attention Describe(Binding& binding, int64_t past, int64_t added) const {
    const auto heads_of = [&](int input, int64_t count) -> size_t {
      return binding.rank(input) == 3 ? count : binding.shape(input)[1];
    };
    const auto size_of = [&](int input, int64_t count) -> size_t {
      return binding.shape(input).back() / (binding.rank(input) == 3 ? count : 1);
    };

    mlas::Attention attention;
    attention.batch = binding.shape(kQuery)[0];
    attention.heads = heads_of(kQuery, heads_);
    attention.key_heads = heads_of(kKey, key_heads_);
    attention.queries = binding.shape(kQuery).end()[-2];
    attention.keys = past + added;
    attention.key_size = size_of(kKey, key_heads_);
    attention.value_size = size_of(kValue, key_heads_);
    attention.query = ReadHeads(binding, kQuery, attention.key_size);
    attention.key = ReadHeads(binding, kKey, attention.key_size);
    attention.value = ReadHeads(binding, kValue, attention.value_size);
    attention.output = WriteHeads(binding, attention.value_size);

    attention.scale = scale_.value_or(ScaleOrDefault(0, attention.key_size));
    attention.softcap = softcap_;
    attention.span = {past + added, past};
    attention.left_window = left_window_;
    attention.right_window = right_window_;
    attention.reports_scores = binding.has_output(kScores);
    attention.score_stage = score_stage_;
    if (!binding.has_input(kMask)) return attention;

    const bool is_boolean = binding.type(kMask) == ElementType::kBool;
    attention.masks[0] =
        ReadMask(binding, kMask, is_boolean ? mlas::MaskKind::kKeep : mlas::MaskKind::kAdd,
                 -std::numeric_limits<float>::infinity());
    const Extents& mask = binding.shape(kMask);
    if (!mask.empty() && (pads_masks_ || mask.back() != 1)) {
      attention.span.key_count = std::min(mask.back(), past + added);
    }
    return attention;
  }

  // With a cache that is kept outside, the queries are the last of each entry's keys.
  static const mlas::AttentionSpan* FindSpans(const mlas::Attention& attention,
                                              const int64_t* counts, mlas::AttentionSpan* spans) {
    for (size_t batch = 0; batch < attention.batch; ++batch) {
      const int64_t count = counts[batch];
      if (count < 0 || count > static_cast<int64_t>(attention.keys)) {
        Fail("nonpad_kv_seqlen holds ", count, ", but there are ", attention.keys, " keys");
      }
      spans[batch] = {std::min(count, attention.span.key_count),
                      count - static_cast<int64_t>(attention.queries)};
    }
    return spans;
  }

  int64_t heads_;
  int64_t key_heads_;
  std::optional<float> scale_;
  float softcap_;
  int64_t left_window_;
  int64_t right_window_;
  bool pads_masks_;  // Before that was defined, a mask of one key was broadcast.
  mlas::ScoreStage score_stage_;
};

// The function body computes float64, but cannot mix it with another type.
std::unique_ptr<Operator> MakeAttention(const Node& node) {
  const auto is_wide = [&](int input) {
    return node.input(input) && node.input(input)->element() == ElementType::kFloat64;
  };
  if (is_wide(0) && is_wide(2)) return nullptr;
  return Make<Attention>(node);
}

// MatMul(Softmax(masks(softcap(scale * MatMul(query, key)))), value), with every broadcast that
// those nodes allow on up to four axes. So the key is [..., size, keys], and a rewrite needs no
// proof about shapes. With a `group`, each head of key and value stands for that many in a row.
class FusedAttention final : public AttendingKernel {
 public:
  explicit FusedAttention(const Node& node)
      : scale_(node.Float("scale", 1)),
        softcap_(node.Float("softcap", 0)),
        group_(node.IntIn("group", kPositive, 1)),
        zero_rows_(node.Flag("nan_to_zero") ? mlas::ZeroRows::kUndefined : mlas::ZeroRows::kNone) {
    for (size_t index = 0; index < mlas::kMostMasks; ++index) {
      kinds_[index] = node.Choice<mlas::MaskKind>(Message("mask", index), {"add", "keep", "drop"});
      fills_[index] = node.Float(Message("fill", index), 0);
    }
  }

  void InferShapes(ShapeRule& rule) const override {
    RequireFloats(rule, {kQuery, kKey, kValue});
    const Shape query = Matrices(rule, kQuery, 1);
    const Shape key = Matrices(rule, kKey, group_);
    const Shape value = Matrices(rule, kValue, group_);
    const auto stack_of = [](const Shape& shape) { return Shape(shape.begin(), shape.end() - 2); };
    Unify(query.back(), key.end()[-2], "the head sizes of query and key");

    Shape scores = Broadcast(stack_of(query), stack_of(key));
    scores.insert(scores.end(), {query.end()[-2], key.back()});
    for (int input = kFirstMask; input < kQueryChoice; ++input) {
      if (!rule.has_input(input)) continue;
      rule.RequireRank(input, 0, 4);
      scores = Broadcast(scores, rule.shape(input));
    }
    Unify(scores.back(), value.end()[-2], "the lengths of key and value");

    Shape output = Broadcast(stack_of(scores), stack_of(value));
    output.insert(output.end(), {scores.end()[-2], value.back()});
    rule.SetShape(0, std::move(output));
  }

  Call Bind(Binding& binding) const override {
    if (binding.ComputeInFloat() != ElementType::kFloat32) FailOnElementType(binding.type(kQuery));
    Extents output = binding.output_shape();
    output.insert(output.begin(), 4 - output.size(), 1);

    mlas::Attention bound;
    bound.batch = output[0];
    bound.heads = output[1];
    bound.queries = output[2];
    bound.keys = binding.shape(kValue).end()[-2];
    bound.key_size = binding.shape(kQuery).back();
    bound.value_size = output[3];
    bound.query = BroadcastHeads(binding.shape(kQuery), ReadRows(binding, kQuery));
    bound.key = ReadKey(binding);
    bound.value = BroadcastHeads(binding.shape(kValue), ReadRows(binding, kValue));
    bound.output = WriteOutput(binding, bound.query);

    const bool has_one_head = bound.key.head_stride == 0 && bound.value.head_stride == 0;
    bound.key_heads = has_one_head ? 1 : bound.heads / group_;
    bound.scale = scale_;
    bound.softcap = softcap_;
    bound.zero_rows = zero_rows_;
    bound.span.key_count = static_cast<int64_t>(bound.keys);
    for (size_t index = 0; index < mlas::kMostMasks; ++index) {
      bound.masks[index] = ReadMask(binding, kFirstMask + index, kinds_[index], fills_[index]);
    }
    // A product over no keys is zero, whatever their softmax is.
    bound.sums_every_value = true;
    if (bound.keys == 0) bound.zero_rows = mlas::ZeroRows::kMasked;

    const bool skips_queries = ReadRowChoice(binding, kQueryChoice, output[0], output[2]);

    return [=, runner = AttentionRunner(binding, bound, arithmetic())](const Frame& frame) {
      mlas::Attention attention = bound;
      if (skips_queries) attention.wanted_queries = frame.input<bool>(kQueryChoice);
      attention.query.data = frame.input<float>(kQuery);
      attention.key.data = frame.input<float>(kKey);
      attention.value.data = frame.input<float>(kValue);
      attention.output.data = frame.output<float>();
      for (size_t index = 0; index < mlas::kMostMasks; ++index) {
        attention.masks[index].values.data = frame.input<float>(kFirstMask + index);
      }
      runner.Run(frame, attention);
    };
  }

 private:
  enum Input { kQuery, kKey, kValue, kFirstMask, kQueryChoice = kFirstMask + mlas::kMostMasks };

  static Shape Matrices(const ShapeRule& rule, int input, int64_t group) {
    rule.RequireRank(input, group > 1 ? 4 : 2, 4);
    Shape shape = rule.shape(input);
    if (group > 1) shape[1] = shape[1] * group;
    return shape;
  }

  // A key that is the view which a Transpose made has its rows contiguous.
  static ConstHeads ReadKey(Binding& binding) {
    const auto transposed = [](Extents list) {
      std::swap(list.end()[-1], list.end()[-2]);
      return list;
    };
    const Extents shape = transposed(binding.shape(kKey));
    Extents strides = transposed(binding.ReadStrided(kKey));
    if (strides.back() != 1 && shape.back() != 1) {
      strides = transposed(binding.ReadInOrder(kKey, transposed(RowMajorOrder(shape.size()))));
    }
    return BroadcastHeads(shape, strides);
  }

  // Three axes may be a batch, or heads that were cut from one row and will be joined again.
  static mlas::Heads<float> WriteOutput(Binding& binding, const ConstHeads& query) {
    const Extents& shape = binding.output_shape();
    AxisOrder order = RowMajorOrder(shape.size());
    if (shape.size() == 4 || (shape.size() == 3 && query.head_stride < query.position_stride &&
                              query.head_stride != 0)) {
      std::swap(order.end()[-2], order.end()[-3]);
    }
    return At<float>(BroadcastHeads(shape, binding.WriteInOrder(0, order)), nullptr);
  }

  float scale_;
  float softcap_;
  int64_t group_;
  mlas::ZeroRows zero_rows_;
  mlas::MaskKind kinds_[mlas::kMostMasks];
  float fills_[mlas::kMostMasks];
};

}  // namespace

OperatorRows AttentionOperators() {
  static constexpr OperatorRow kRows[] = {
      {"Attention", MakeAttention},
      {"ortolan.Attention", Make<FusedAttention>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
