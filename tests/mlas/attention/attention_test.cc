#include "mlas/attention/attention.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "mlas/attention/attention_kernels.h"
#include "mlas/attention/hidden_keys.h"
#include "mlas/harness.h"

namespace ortolan::mlas {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

struct Sizes {
  size_t heads, key_heads, queries, keys, key_size, value_size;
};

// Both kernels, with whole and partial vectors, tiles and blocks.
constexpr Sizes kSizes[] = {{1, 1, 1, 1, 1, 1},     {2, 2, 1, 70, 64, 200}, {6, 2, 1, 33, 19, 7},
                            {2, 1, 4, 100, 32, 64}, {2, 2, 9, 9, 8, 8},     {2, 1, 19, 101, 20, 17},
                            {1, 1, 67, 197, 8, 16}, {6, 2, 90, 7, 5, 3}};

double Masked(const AttentionMask& mask, double score, float value) {
  switch (mask.kind) {
    case MaskKind::kAdd:
      return static_cast<float>(score + value);
    case MaskKind::kKeep:
      return value != 0 ? score : mask.fill;
    case MaskKind::kDrop:
      return value != 0 ? mask.fill : score;
    default:
      return value > 0 ? score : score + mask.fill;
  }
}

// A problem of two batch entries whose operands lie [batch][position][head][size].
class Problem {
 public:
  explicit Problem(const Sizes& s)
      : query_(RandomFloats(2 * s.queries * s.heads * s.key_size, 1)),
        key_(RandomFloats(2 * s.keys * s.key_heads * s.key_size, 2)),
        value_(RandomFloats(2 * s.keys * s.key_heads * s.value_size, 3)),
        output_(2 * s.queries * s.heads * s.value_size),
        scores_(2 * s.heads * s.queries * s.keys),
        mask(RandomFloats(s.heads * s.queries * s.keys, 4, -3, 3)) {
    attention = Attention{.batch = 2,
                          .heads = s.heads,
                          .key_heads = s.key_heads,
                          .queries = s.queries,
                          .keys = s.keys,
                          .key_size = s.key_size,
                          .value_size = s.value_size,
                          .query = View<const float>(query_, s.queries, s.heads, s.key_size),
                          .key = View<const float>(key_, s.keys, s.key_heads, s.key_size),
                          .value = View<const float>(value_, s.keys, s.key_heads, s.value_size),
                          .output = View<float>(output_, s.queries, s.heads, s.value_size),
                          .scale = 0.7F,
                          .span = {.key_count = static_cast<int64_t>(s.keys)},
                          .scores = scores_.data()};
  }

  AttentionMask FullMask(MaskKind kind, float fill = 0) const {
    const auto keys = static_cast<ptrdiff_t>(attention.keys);
    return {{mask.data(), 0, static_cast<ptrdiff_t>(attention.queries) * keys, keys},
            false,
            kind,
            fill};
  }

  float& key(size_t position) { return key_[position * attention.key_heads * attention.key_size]; }
  float& value(size_t position) {
    return value_[position * attention.key_heads * attention.value_size];
  }

  void Check(float tolerance = 2e-5F) const {
    std::vector<float> output(output_.size());
    std::vector<float> scores;
    for (size_t batch = 0; batch < attention.batch; ++batch) {
      for (size_t head = 0; head < attention.heads; ++head) {
        for (size_t query = 0; query < attention.queries; ++query) {
          const ptrdiff_t offset = attention.output.Row(batch, head, query) - output_.data();
          Reference(batch, head, query, output.data() + offset, scores);
        }
      }
    }

    const std::vector<float> alone = Run(1);
    EXPECT_TRUE(AllClose(alone, output, tolerance)) << attention.queries << " x " << attention.keys;
    EXPECT_TRUE(AllClose(Run(3), alone, 0));
    EXPECT_TRUE(AllClose(Run(32), alone, 0));
    if (attention.reports_scores) {
      EXPECT_TRUE(AllClose(scores_.span(), scores, 2e-5F));
    }
  }

 private:
  template <typename T>
  static Heads<T> View(const Guarded<float>& data, ptrdiff_t length, ptrdiff_t heads,
                       ptrdiff_t size) {
    return {data.data(), length * heads * size, size, heads * size};
  }

  std::vector<float> Run(int worker_count) const {
    ShuffledWorkers workers(worker_count);
    const Guarded<float> scratch(AttentionScratchFloats(attention) * worker_count);
    Attend(attention, scratch.data(), workers);
    return {output_.data(), output_.data() + output_.size()};
  }

  bool Sees(size_t batch, int64_t query, int64_t key) const {
    const AttentionSpan span = attention.spans != nullptr ? attention.spans[batch] : attention.span;
    const int64_t distance = key - span.query_position - query;
    return key < span.key_count &&
           (attention.right_window < 0 || distance <= attention.right_window) &&
           (attention.left_window < 0 || -distance <= attention.left_window);
  }

  void Reference(size_t batch, size_t head, size_t query, float* output,
                 std::vector<float>& scores) const {
    const Attention& a = attention;
    const size_t key_head = head / (a.heads / a.key_heads);
    std::vector<double> row(a.keys);
    const auto report = [&](ScoreStage stage, double number) {
      if (a.score_stage == stage) scores.push_back(static_cast<float>(number));
    };

    for (size_t key = 0; key < a.keys; ++key) {
      double& score = row[key];
      for (size_t i = 0; i < a.key_size; ++i) {
        score += a.scale * a.query.Row(batch, head, query)[i] * a.key.Row(batch, key_head, key)[i];
      }
      report(ScoreStage::kScaled, score);
      if (a.softcap > 0) score = a.softcap * std::tanh(score / a.softcap);
      report(ScoreStage::kCapped, score);
      for (const AttentionMask& each : a.masks) {
        if (each.values.data == nullptr) continue;
        const float* values = each.values.Row(batch, head, query);
        score = Masked(each, score, values[each.repeats_over_keys ? 0 : key]);
      }
      if (!Sees(batch, query, key)) score = -kInfinity;
      report(ScoreStage::kMasked, score);
    }

    const double sink = a.sinks != nullptr ? a.sinks[head] : -kInfinity;
    const double maximum = std::max(sink, *std::ranges::max_element(row));
    const bool is_masked = std::ranges::all_of(row, [](double s) { return s == -kInfinity; });
    double sum = std::exp(sink - maximum);
    for (double& score : row) sum += score = std::exp(score - maximum);
    const bool is_zero = (is_masked && a.zero_rows != ZeroRows::kNone) ||
                         (std::isnan(sum) && a.zero_rows == ZeroRows::kUndefined);

    for (size_t key = 0; key < a.keys; ++key) {
      const double probability = is_zero ? 0 : row[key] / sum;
      report(ScoreStage::kProbabilities, probability);
      for (size_t i = 0; i < a.value_size; ++i) {
        output[i] += static_cast<float>(probability * a.value.Row(batch, key_head, key)[i]);
      }
    }
  }

  Guarded<float> query_;
  Guarded<float> key_;
  Guarded<float> value_;
  Guarded<float> output_;
  Guarded<float> scores_;

 public:
  Guarded<float> mask;  // [head][query][key]
  Attention attention;
};

template <typename Change>
void CheckEverySize(const Change& change) {
  for (const Sizes& sizes : kSizes) {
    Problem problem(sizes);
    change(problem, problem.attention);
    problem.Check();
  }
}

MLAS_TEST_SUITE(AttentionTest);

TEST_P(AttentionTest, MatchesTheDefinition) {
  CheckEverySize([](Problem&, Attention&) {});
}

TEST_P(AttentionTest, SeesOnlyItsWindow) {
  constexpr int64_t kWidest = std::numeric_limits<int64_t>::max();
  for (const auto& window :
       {std::pair<int64_t, int64_t>(-1, 0), {3, 0}, {20, 5}, {0, -1}, {kWidest, kWidest}}) {
    AttentionSpan spans[2];
    CheckEverySize([&](Problem&, Attention& attention) {
      const auto keys = static_cast<int64_t>(attention.keys);
      spans[0] = {keys, keys - static_cast<int64_t>(attention.queries)};
      spans[1] = {keys / 2, 0};
      attention.spans = spans;
      std::tie(attention.left_window, attention.right_window) = window;
    });
  }
}

TEST_P(AttentionTest, AppliesEachKindOfMaskAfterTheCap) {
  for (const MaskKind kind :
       {MaskKind::kAdd, MaskKind::kKeep, MaskKind::kDrop, MaskKind::kPenalize}) {
    CheckEverySize([&](Problem& problem, Attention& attention) {
      for (float& value : problem.mask.span()) value = std::round(value);
      attention.softcap = 1.5F;
      attention.masks[0] = problem.FullMask(kind, -2);
      attention.masks[1] = {.values = {problem.mask.data()}};
    });
  }
  CheckEverySize([](Problem& problem, Attention& attention) {
    attention.masks[0] = problem.FullMask(MaskKind::kAdd);
    attention.masks[0].repeats_over_keys = true;
  });
  CheckEverySize([](Problem& problem, Attention& attention) {
    std::fill_n(problem.mask.data(), attention.keys - 1, 0);
    attention.masks[0] = {.values = {problem.mask.data()}};
  });
}

TEST_P(AttentionTest, TreatsRowsWithoutASoftmaxAsAsked) {
  for (const ZeroRows zero_rows : {ZeroRows::kNone, ZeroRows::kMasked, ZeroRows::kUndefined}) {
    for (const float extreme : {-kInfinity, kInfinity, NAN, std::numeric_limits<float>::lowest()}) {
      CheckEverySize([&](Problem& problem, Attention& attention) {
        // All of the first row, and all but the last key of the second.
        std::fill_n(problem.mask.data(), std::min(2 * attention.keys - 1, problem.mask.size()),
                    extreme);
        attention.masks[0] = problem.FullMask(MaskKind::kAdd);
        attention.zero_rows = zero_rows;
      });
    }
  }
}

TEST_P(AttentionTest, GivesSinksTheirShare) {
  const std::vector<float> sinks = RandomFloats(6, 5, 0, 6);
  CheckEverySize([&](Problem&, Attention& attention) { attention.sinks = sinks.data(); });
}

TEST_P(AttentionTest, ReportsTheScoresOfEachStage) {
  for (const ScoreStage stage : {ScoreStage::kScaled, ScoreStage::kCapped, ScoreStage::kMasked,
                                 ScoreStage::kProbabilities}) {
    CheckEverySize([&](Problem& problem, Attention& attention) {
      attention.softcap = 2;
      attention.masks[0] = problem.FullMask(MaskKind::kAdd);
      attention.right_window = 0;
      attention.reports_scores = true;
      attention.score_stage = stage;
    });
  }
}

TEST_P(AttentionTest, RotatesPairsAndKeepsTheRest) {
  for (const bool interleaved : {false, true}) {
    for (const size_t pairs : {1, 3, 8, 11, 16, 37}) {
      const size_t size = 2 * pairs + pairs % 3;
      const Guarded<float> cosines(RandomFloats(pairs, 1));
      const Guarded<float> sines(RandomFloats(pairs, 2));
      std::vector<float> expected = RandomFloats(size, 3);
      const Guarded<float> input(expected);
      for (size_t i = 0; i < pairs; ++i) {
        const size_t a = interleaved ? 2 * i : i;
        const size_t b = interleaved ? a + 1 : a + pairs;
        expected[a] = input[a] * cosines[i] - input[b] * sines[i];
        expected[b] = input[a] * sines[i] + input[b] * cosines[i];
      }

      const Guarded<float> output(size);
      ActiveKernels().attention->rotate({size, pairs, interleaved, cosines.data(), sines.data()},
                                        input.data(), output.data());
      EXPECT_TRUE(AllClose(output.span(), expected, 1e-6F));
    }
  }
}

// Hides the keys outside 20 to 150 from every query.
void Pad(Problem& problem, MaskKind kind, float level) {
  for (size_t index = 0; index < problem.mask.size(); ++index) {
    const size_t key = index % problem.attention.keys;
    const bool is_hidden = key < 20 || key >= 150;
    float& value = problem.mask[index];
    value = kind == MaskKind::kAdd ? (is_hidden ? level : value)
                                   : is_hidden == (kind == MaskKind::kDrop);
  }
  problem.attention.masks[0] = problem.FullMask(kind, level);
}

constexpr Sizes kPadded = {2, 2, 67, 197, 8, 16};

TEST_P(AttentionTest, LeavesOutTheKeysThatMasksHideAtEitherEnd) {
  for (const MaskKind kind :
       {MaskKind::kAdd, MaskKind::kKeep, MaskKind::kDrop, MaskKind::kPenalize}) {
    for (const float level : {-9.0F, -1e4F, -3.4e38F, -kInfinity}) {
      Problem problem(kPadded);
      Pad(problem, kind, level);
      problem.Check();

      const Attention& attention = problem.attention;
      const QueryRow row = {.masks = {problem.mask.data()}};
      AttentionTile tile = {&row,
                            1,
                            attention.key.data,
                            attention.value.data,
                            attention.key.position_stride,
                            attention.value.position_stride,
                            0,
                            197};
      EXPECT_EQ(LeaveOutHiddenKeys(attention, {0, {0, 1}, {0, 64}}, tile), level < -9);
      EXPECT_EQ(tile.end_key - tile.first_key, level < -9 ? 130 : 197);
    }
  }
}

TEST_P(AttentionTest, KeepsHiddenKeysThatStillCount) {
  const auto check = [](auto spoil) {
    Problem problem(kPadded);
    Pad(problem, MaskKind::kAdd, -1e4);
    spoil(problem);
    problem.Check();
  };
  check([](Problem& problem) { problem.key(170) = 1e9; });
  check([](Problem& problem) { problem.key(3) = NAN; });
  check([](Problem& problem) { problem.value(196) = NAN; });

  // One query in the middle of a tile sees no key, and so attends to those that are least hidden.
  check([](Problem& problem) { std::fill_n(problem.mask.data() + 30 * 197, 196, -1e9F); });
}

MLAS_ARITHMETIC_TEST_SUITE(WordAttentionTest, Arithmetic::kWords);

constexpr float kWordTolerance = 1e-3F;

TEST_P(WordAttentionTest, ServesMasksWindowsAndPartialBlocks) {
  for (const Sizes& sizes : {Sizes{2, 1, 131, 197, 32, 40}, Sizes{1, 1, 130, 130, 70, 33}}) {
    for (const int64_t window : {-1, 45}) {
      Problem problem(sizes);
      problem.attention.arithmetic = arithmetic();
      EXPECT_EQ(ArithmeticOf(problem.attention) == arithmetic(),
                ActiveKernels().words->speed >= 1.5F);
      problem.Check(kWordTolerance);

      problem.attention.masks[0] = problem.FullMask(MaskKind::kAdd);
      problem.attention.span = {static_cast<int64_t>(sizes.keys) - 3, 11};
      problem.attention.left_window = window;
      problem.attention.right_window = 0;
      problem.Check(kWordTolerance);
    }
  }
}

TEST_P(WordAttentionTest, WhatAHiddenKeyHoldsCostsTheOthersNothing) {
  for (const float garbage : {1e7F, 3e30F}) {
    Problem problem({1, 1, 100, 120, 83, 32});
    problem.attention.arithmetic = arithmetic();
    problem.attention.masks[0] = problem.FullMask(MaskKind::kKeep, -kInfinity);
    for (size_t query = 0; query < 100; ++query) problem.mask[query * 120 + 50] = 0;
    problem.key(50) = problem.value(50) = garbage;
    problem.Check(kWordTolerance);
  }
}

TEST_P(WordAttentionTest, AnInfiniteValueStaysInfinite) {
  Problem problem({1, 1, 100, 120, 83, 32});
  problem.attention.arithmetic = arithmetic();
  problem.value(7) = kInfinity;
  problem.Check(kWordTolerance);
}

}  // namespace
}  // namespace ortolan::mlas
