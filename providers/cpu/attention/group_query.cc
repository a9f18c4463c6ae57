// com.microsoft.GroupQueryAttention: a decoder's attention over a cache that may grow in place.
#include "cpu/attention/cache.h"
#include "cpu/attention/rotary.h"
#include "execute/elastic.h"

namespace ortolan::cpu {
namespace {

class GroupQueryAttention final : public AttendingKernel, public Elastic {
 public:
  explicit GroupQueryAttention(const Node& node)
      : heads_(node.IntIn("num_heads", kPositive)),
        key_heads_(node.IntIn("kv_num_heads", kPositive)),
        scale_(node.Float("scale", 0)),
        softcap_(node.Float("softcap", 0)),
        window_(node.Int("local_window_size", -1)),
        is_causal_(node.Flag("causal", true)),
        rotates_(node.Flag("do_rotary")),
        interleaved_(node.Flag("rotary_interleaved")),
        is_smooth_(node.Int("smooth_softmax", 0) == 1),
        score_stage_(node.Int("qk_output", 0) == 2 ? mlas::ScoreStage::kProbabilities
                                                   : mlas::ScoreStage::kMasked) {
    const auto refuse = [](bool is_used, const char* feature) {
      if (is_used) Fail(ErrorCode::kNotImplemented, feature, " is not implemented");
    };
    refuse(node.input(kKeyScale) || node.input(kValueScale), "a quantized cache");
    refuse(node.input(kQueryNorm) || node.input(kKeyNorm), "normalizing query and key");
    refuse(node.Flag("sliding_window_cache"), "sliding_window_cache");
  }

  Traits traits() const override {
    return {.deciding_inputs = InputSet(kTotalLength),
            .updates = {{kPastKey, kPresentKey}, {kPastValue, kPresentValue}}};
  }

  void InferShapes(ShapeRule& rule) const override {
    RequireFloats(rule, {kQuery, kKey, kValue, kCosines, kSines, kSinks});
    if (rule.has_output(kScores) && !rule.has_output(kPresentKey)) {
      Fail("the scores are those of the cache, and need the output present_key");
    }

    const bool is_packed = !rule.has_input(kKey) && !rule.has_input(kValue);
    for (int input = kQuery; input <= (is_packed ? kQuery : kValue); ++input) {
      rule.RequireRank(input, 3);
    }
    HeadShape query = ShapeOfHeads(rule, kQuery, is_packed ? heads_ + 2 * key_heads_ : heads_);
    HeadShape key = {query.batch, key_heads_, query.length, query.size};
    query.heads = heads_;
    if (!is_packed) key = ShapeOfHeads(rule, kKey, key_heads_);
    CheckHeads(query, key, is_packed ? key : ShapeOfHeads(rule, kValue, key_heads_));
    if (!is_packed) rule.RequireShape(kValue, rule.shape(kKey));
    if (key.length != 0) Unify(query.length, key.length, "the lengths of query and key");

    rule.RequireSize(kLastPositions, query.batch);
    rule.RequireSize(kTotalLength, 1);
    if (rule.has_input(kQueryCounts)) rule.RequireSize(kQueryCounts, query.batch);
    if (rule.has_input(kSinks)) rule.RequireSize(kSinks, heads_);
    if (rotates_) CheckRotation(rule, query);

    const std::optional<Extents> given = rule.Integers(kTotalLength);
    const Dim total = given ? Dim((*given)[0]) : Dim::Unknown();
    if (total.known() && total.value() < 0) Fail("total_sequence_length is ", total);
    if (rule.has_input(kBias)) {
      rule.RequireRank(kBias, 4);
      RequireBroadcast(rule, kBias,
                       {query.batch, heads_, query.length, Max(total, rule.shape(kBias)[3])},
                       "the scores'");
    }

    Dim capacity = total;
    if (rule.has_input(kPastKey) || rule.has_input(kPastValue)) {
      rule.RequireRank(kPastKey, 4);
      const Shape past = {query.batch, key_heads_, rule.shape(kPastKey)[2], query.size};
      for (const int input : {kPastKey, kPastValue}) {
        rule.RequireType(input, rule.type(kQuery));
        rule.RequireShape(input, past);
      }
      capacity = Max(total, past[2]);
    }

    rule.SetShape(kOutput, {query.batch, query.length, query.size * heads_});
    rule.SetShape(kPresentKey, {query.batch, key_heads_, capacity, query.size});
    rule.SetShape(kPresentValue, {query.batch, key_heads_, capacity, query.size});
    rule.SetShape(kScores, {query.batch, heads_, query.length, total});
  }

  Call Bind(Binding& binding) const override {
    if (binding.ComputeInFloat() != ElementType::kFloat32) FailOnElementType(binding.type(kQuery));
    binding.ReadAs(kLastPositions, ElementType::kInt32);
    binding.ReadAs(kTotalLength, ElementType::kInt32);
    binding.ReadAs(kQueryCounts, ElementType::kInt32);
    binding.ReadAs(kPositions, ElementType::kInt64);

    mlas::Attention bound = Describe(binding);
    const auto batch = static_cast<int64_t>(bound.batch);
    const auto size = static_cast<int64_t>(bound.key_size);
    const int64_t past = binding.has_input(kPastKey) ? binding.shape(kPastKey)[2] : 0;
    if (IsBoundForWholePast(bound.queries, binding.has_input(kBias), binding.has_output(kScores))) {
      bound.keys = std::max<int64_t>(past, bound.keys);
    }
    const int64_t capacity = std::max<int64_t>(past, bound.keys);

    Plan plan = {
        .attention = bound,
        .keys = Cache(binding, {kPastKey, kPresentKey, batch, key_heads_, size, capacity}),
        .values = Cache(binding, {kPastValue, kPresentValue, batch, key_heads_, size, capacity}),
        .runner = AttentionRunner(binding, bound, arithmetic()),
        .past = past,
        .is_packed = !binding.has_input(kKey),
        .adds_keys = !binding.has_input(kKey) || binding.shape(kKey)[1] > 0,
        .spans = binding.ReserveScratch(batch * sizeof(mlas::AttentionSpan)),
        .zero_sinks = binding.ReserveScratch(is_smooth_ ? heads_ * sizeof(float) : 0)};
    if (rotates_) BindRotation(binding, plan);

    return [plan, this](const Frame& frame) { Run(plan, frame); };
  }

  bool Serves(const Step& step, const BindInputs& bound, size_t input,
              const Tensor& contents) const override {
    const auto has = [](const std::vector<Operand>& operands, size_t index) {
      return index < operands.size() && operands[index].present;
    };
    if (input != kTotalLength || contents.type() != ElementType::kInt32) return false;
    if (!has(step.inputs, kPastKey) || !bound.contents[input]) return false;

    const auto fits = [past = bound.placements[kPastKey].shape[2]](const Tensor& total) {
      return total.Number() >= 0 && total.Number() <= static_cast<double>(past);
    };
    const int64_t queries = bound.placements[kQuery].shape[1];
    return IsBoundForWholePast(queries, has(step.inputs, kBias), has(step.outputs, kScores)) &&
           fits(bound.contents[input]) && fits(contents);
  }

 private:
  // clang-format off
  enum Input {
    kQuery, kKey, kValue, kPastKey, kPastValue, kLastPositions, kTotalLength, kCosines, kSines,
    kPositions, kBias, kSinks, kKeyScale, kValueScale, kQueryNorm, kKeyNorm, kQueryCounts
  };
  // clang-format on
  enum Output { kOutput, kPresentKey, kPresentValue, kScores };

  struct Plan {
    mlas::Attention attention;
    Cache keys;
    Cache values;
    AttentionRunner runner;
    int64_t past;    // The rows of the past, of which not all need be in use.
    bool is_packed;  // The query input holds the heads of key and value after its own.
    bool adds_keys;  // A layer that reads another layer's cache has none of its own.
    Scratch spans;
    Scratch zero_sinks;

    Rotary rotary;
    int64_t position_stride;
    Scratch turned;  // The query, then the key.
  };

  // Decoding into a cache with room to spare then needs no bind for each token.
  static bool IsBoundForWholePast(int64_t queries, bool has_bias, bool has_scores) {
    return queries == 1 && !has_bias && !has_scores;
  }

  static int64_t TotalLength(const Plan& plan, const Frame& frame) {
    return std::min<int64_t>(*frame.input<int32_t>(kTotalLength), plan.attention.keys);
  }

  static void CheckRotation(const ShapeRule& rule, const HeadShape& query) {
    rule.RequireRank(kCosines, 2);
    const Shape& table = rule.shape(kCosines);
    rule.RequireShape(kSines, table);
    if (Differ(Max(table[1] * 2, query.size), query.size)) {
      Fail(rule.Describe(kCosines), ", is too wide for heads of size ", query.size);
    }

    if (!rule.has_input(kPositions)) return;
    rule.RequireRank(kPositions, 2);
    rule.RequireShape(kPositions, {query.batch, Max(query.length, rule.shape(kPositions)[1])});
  }

  mlas::Attention Describe(Binding& binding) const {
    const bool is_packed = !binding.has_input(kKey);
    const Extents& query = binding.shape(kQuery);
    const int64_t size = query[2] / (is_packed ? heads_ + 2 * key_heads_ : heads_);

    mlas::Attention attention;
    attention.batch = query[0];
    attention.heads = heads_;
    attention.key_heads = key_heads_;
    attention.queries = query[1];
    attention.keys = (*binding.Integers(kTotalLength))[0];
    attention.key_size = attention.value_size = size;
    attention.query = ReadHeads(binding, kQuery, size);
    attention.key = is_packed ? attention.query : ReadHeads(binding, kKey, size);
    attention.value = is_packed ? attention.query : ReadHeads(binding, kValue, size);
    attention.output = WriteHeads(binding, size);

    attention.scale = ScaleOrDefault(scale_, size);
    attention.softcap = softcap_;
    attention.masks[0] = ReadMask(binding, kBias);
    attention.left_window = window_ > 0 ? window_ - 1 : -1;  // It counts the query's own key.
    attention.right_window = is_causal_ ? 0 : -1;
    attention.reports_scores = binding.has_output(kScores);
    attention.score_stage = score_stage_;
    attention.unseen_score = 0;
    return attention;
  }

  void BindRotation(Binding& binding, Plan& plan) const {
    const Extents& query = binding.shape(kQuery);
    const Extents& table = binding.shape(kCosines);
    const auto size = static_cast<int64_t>(plan.attention.key_size);
    plan.rotary = {query[0],     heads_,   query[1], size,     table[1],
                   interleaved_, kCosines, kSines,   table[0], table[1]};
    plan.position_stride = binding.has_input(kPositions) ? binding.shape(kPositions)[1] : 0;
    plan.turned =
        binding.ReserveScratch(query[0] * query[1] * (heads_ + key_heads_) * size * sizeof(float));
  }

  // An entry's real tokens are the last of its keys. Any further ones are padding.
  static const mlas::AttentionSpan* FindSpans(const Plan& plan, const Frame& frame) {
    const auto queries = static_cast<int64_t>(plan.attention.queries);
    const int64_t most = TotalLength(plan, frame);
    const int32_t* counts = frame.input<int32_t>(kQueryCounts);
    auto* spans = frame.scratch<mlas::AttentionSpan>(plan.spans);

    for (size_t batch = 0; batch < plan.attention.batch; ++batch) {
      const int64_t total = int64_t{frame.input<int32_t>(kLastPositions)[batch]} + 1;
      if (total < 0 || total > most) {
        Fail("seqlens_k holds ", total - 1, ", but total_sequence_length is ", most);
      }
      const int64_t real = counts != nullptr ? counts[batch] : std::min(queries, total);
      if (real < 0 || real > std::min(queries, total)) {
        Fail("query_seqlens holds ", real, ", for ", queries, " queries and ", total, " keys");
      }
      const int64_t kept = plan.adds_keys ? total - real : total;
      if (kept > plan.past) {
        Fail("seqlens_k asks for ", kept, " earlier keys, but the past holds ", plan.past);
      }
      spans[batch] = {total, total - real};
    }
    return spans;
  }

  void RotateQueryAndKey(const Plan& plan, const Frame& frame, mlas::Attention& attention) const {
    const int64_t* positions = frame.input<int64_t>(kPositions);
    const bool is_first_prompt =
        attention.queries == TotalLength(plan, frame) && !frame.input(kQueryCounts);
    const auto position = [&](int64_t batch, int64_t token) -> int64_t {
      const mlas::AttentionSpan& span = attention.spans[batch];
      if (span.query_position + token >= span.key_count) return 0;
      if (positions == nullptr) return span.query_position + token;

      // The operator is defined to count up from the very first position then.
      if (is_first_prompt) return PositionAfter(positions[0], token);
      return positions[batch * plan.position_stride + token];
    };

    float* turned = frame.scratch<float>(plan.turned);
    const auto rotate = [&](ConstHeads& operand, int64_t heads) {
      Rotary rotary = plan.rotary;
      rotary.heads = heads;
      const ConstHeads layout = PackedHeads(heads, rotary.length, rotary.size);
      Rotate(frame, rotary, operand, At(layout, turned), position);
      operand = At<const float>(layout, turned);
      turned += rotary.batch * layout.batch_stride;
    };
    rotate(attention.query, heads_);
    if (plan.adds_keys) rotate(attention.key, key_heads_);
  }

  void Run(const Plan& plan, const Frame& frame) const {
    mlas::Attention attention = plan.attention;
    attention.spans = FindSpans(plan, frame);
    attention.query.data = frame.input<float>(kQuery);
    attention.key.data =
        plan.is_packed ? attention.query.Row(0, heads_, 0) : frame.input<float>(kKey);
    attention.value.data =
        plan.is_packed ? attention.key.Row(0, key_heads_, 0) : frame.input<float>(kValue);
    if (rotates_) RotateQueryAndKey(plan, frame, attention);

    const auto growth = [&](int64_t batch) {
      const auto [total, position] = attention.spans[batch];
      return plan.adds_keys ? Cache::Growth{position, total - position} : Cache::Growth{total, 0};
    };
    attention.key = plan.keys.Append(frame, attention.key, growth);
    attention.value = plan.values.Append(frame, attention.value, growth);

    attention.sinks = frame.input<float>(kSinks);
    if (is_smooth_ && attention.sinks == nullptr) {
      std::fill_n(frame.scratch<float>(plan.zero_sinks), heads_, 0);
      attention.sinks = frame.scratch<float>(plan.zero_sinks);
    }
    attention.masks[0].values.data = frame.input<float>(kBias);
    attention.output.data = frame.output<float>(kOutput);
    attention.scores = frame.output<float>(kScores);
    plan.runner.Run(frame, attention);
  }

  int64_t heads_;
  int64_t key_heads_;
  float scale_;
  float softcap_;
  int64_t window_;
  bool is_causal_;
  bool rotates_;
  bool interleaved_;
  bool is_smooth_;
  mlas::ScoreStage score_stage_;
};

}  // namespace

OperatorRows GroupQueryOperators() {
  static constexpr OperatorRow kRows[] = {
      {"com.microsoft.GroupQueryAttention", Make<GroupQueryAttention>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
