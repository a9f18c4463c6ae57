// The operators through which a graph leaves out the rows that nothing reads, which the rewrite
// "unread-rows" inserts. A row is one token of one sequence, and a choice of rows is
// bool[batch, length].
//
//   ortolan.LiveRows(tokens, masks...)     the rows that are read, and those that are no padding
//   ortolan.KeepsAxes(view, source)        the view, on which a choice of rows relies
//   ortolan.ZeroPadding(tokens, choice)    zeros in the other rows
#include "cpu/attention/live_rows.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "cpu/attention/heads.h"
#include "mlas/runtime/tasks.h"
#include "mlas/vector/reduce.h"

namespace ortolan::cpu {
namespace {

// A key that a mask lowers by less than this is so far above a hidden one that it takes all weight.
constexpr float kPlainLevel = mlas::kHidingLevel / 10;

// The masks of one attention, or the weights by which a sum reads the tokens.
struct Reader {
  // What they make of a score of zero.
  float Level(size_t batch, size_t head, size_t query, size_t key) const {
    float score = 0;
    for (const mlas::AttentionMask& mask : masks) {
      if (mask.values.data == nullptr) continue;
      const float* row = mask.values.Row(batch, head, query);
      score = mlas::Masked(mask, score, row[mask.repeats_over_keys ? 0 : key]);
    }
    return score;
  }

  // The highest level of a key, or any that shows it to be visible.
  float Ceiling(size_t batch, size_t key) const {
    float ceiling = -INFINITY;
    for (size_t turn = 0; turn < heads * queries; ++turn) {
      const float level = Level(batch, turn / queries, (key + turn) % queries, key);
      if (!(level <= mlas::kHidingLevel)) return 0;
      ceiling = std::max(ceiling, level);
    }
    return ceiling;
  }

  // Whether each of these queries sees one of the same keys. If not, it weighs hidden keys too.
  bool AllSeeSome(size_t batch, mlas::Range span) const {
    for (size_t turn = 0; turn < heads * std::min(queries, span.size()); ++turn) {
      const size_t query = turn / heads;
      bool sees = false;
      for (size_t step = 0; !sees && step < span.size(); ++step) {
        const size_t key = span.begin + (query + step) % span.size();
        sees = Level(batch, turn % heads, span.begin + query, key) >= kPlainLevel;
      }
      if (!sees) return false;
    }
    return true;
  }

  mlas::AttentionMask masks[mlas::kMostMasks];
  size_t heads = 1;  // Along which they differ.
  size_t queries = 1;
  bool is_attention = true;
};

class LiveRows final : public Kernel {
 public:
  explicit LiveRows(const Node& node)
      : ranges_(node.Ints("ranges")),
        kinds_(node.IntsIn("kinds", {0, static_cast<int64_t>(mlas::MaskKind::kPenalize)})),
        fills_(node.Floats("fills").begin(), node.Floats("fills").end()),
        attention_count_(node.IntIn("attentions", kNotNegative, 0)),
        gain_(node.Float("gain", 1)) {
    if (ranges_.size() % 2 != 0 || kinds_.size() != fills_.size() ||
        kinds_.size() % mlas::kMostMasks != 0) {
      Fail("the attributes do not fit one another");
    }
  }

  void InferTypes(TypeRule& rule) const override {
    for (const int output : {kRead, kReal}) rule.SetType(output, ElementType::kBool);
  }

  void InferShapes(ShapeRule& rule) const override {
    rule.RequireRank(kTokens, 3);
    const Shape& tokens = rule.shape(kTokens);
    for (const int output : {kRead, kReal}) rule.SetShape(output, {tokens[0], tokens[1]});
  }

  Call Bind(Binding& binding) const override {
    const Extents shape = binding.shape(kTokens);
    binding.ReadAs(kTokens, ElementType::kFloat32);
    if (attention_count_ == 0) binding.Ignore(kTokens);

    bool fits = true;
    std::vector<Reader> readers(kinds_.size() / mlas::kMostMasks);
    for (size_t index = 0; index < readers.size(); ++index) {
      fits &= BindReader(binding, index, readers[index]);
    }
    const Scratch copies = binding.ReserveScratch(readers.size() * sizeof(Reader));

    return [=, this](const Frame& frame) {
      const std::span addressed(frame.scratch<Reader>(copies), readers.size());
      std::uninitialized_copy(readers.begin(), readers.end(), addressed.begin());
      for (size_t index = 0; index < kinds_.size(); ++index) {
        addressed[index / mlas::kMostMasks].masks[index % mlas::kMostMasks].values.data =
            frame.input<float>(kFirstMask + index);
      }

      for (const int output : {kRead, kReal}) {
        if (!frame.output(output)) continue;
        std::fill_n(frame.output<bool>(output), shape[0] * shape[1], true);
      }
      for (int64_t batch = 0; fits && frame.may_skip_rows() && batch < shape[0]; ++batch) {
        Choose(frame, addressed, shape, batch);
      }
    };
  }

 private:
  enum Input { kTokens, kFirstMask };
  enum Output { kRead, kReal };

  // Returns whether its masks have the tokens' rows.
  bool BindReader(Binding& binding, size_t index, Reader& reader) const {
    const Extents& tokens = binding.shape(kTokens);
    reader.is_attention = index < attention_count_;

    bool fits = true;
    for (size_t part = 0; part < mlas::kMostMasks; ++part) {
      const size_t number = index * mlas::kMostMasks + part;
      const int input = static_cast<int>(kFirstMask + number);
      if (!binding.has_input(input)) continue;

      Extents shape = binding.shape(input);
      if (shape.size() > 4) Fail(binding.Describe(input), ", has more axes than scores do");
      shape.insert(shape.begin(), 4 - shape.size(), 1);
      fits &= BroadcastsTo(ToShape(shape), {tokens[0], shape[1], tokens[1], tokens[1]}) &&
              ElementCount(shape) > 0 &&
              (shape[1] == 1 || reader.heads == 1 || shape[1] == reader.heads);

      mlas::AttentionMask& mask = reader.masks[part];
      mask = ReadMask(binding, input, static_cast<mlas::MaskKind>(kinds_[number]), fills_[number]);
      if (mask.values.head_stride != 0) reader.heads = shape[1];
      if (mask.values.position_stride != 0) reader.queries = shape[2];
    }
    return fits;
  }

  void Choose(const Frame& frame, std::span<const Reader> readers, const Extents& shape,
              size_t batch) const {
    const int64_t length = shape[1];
    const std::span read(frame.output<bool>(kRead) + batch * length, length);

    float level = -INFINITY;
    for (int64_t key = 0; key < length; ++key) {
      read[key] = std::ranges::any_of(readers, [&](const Reader& reader) {
        const float ceiling = reader.Ceiling(batch, key);
        if (ceiling <= mlas::kHidingLevel) level = std::max(level, ceiling);
        return ceiling > mlas::kHidingLevel;
      });
    }
    if (frame.output(kReal)) std::ranges::copy(read, frame.output<bool>(kReal) + batch * length);

    for (size_t index = 0; index < ranges_.size(); index += 2) {
      const auto place = [&](int64_t bound) {
        return read.begin() + std::clamp<int64_t>(bound < 0 ? bound + length : bound, 0, length);
      };
      const auto first = place(ranges_[index]);
      std::fill(first, std::max(first, place(ranges_[index + 1])), true);
    }

    // A lone row may yet be broadcast.
    if (length == 1) read[0] = true;
    if (attention_count_ == 0) return;

    // Attention computes the keys between the first and the last, whatever its mask says of them.
    mlas::Range span = {0, read.size()};
    while (span.size() != 0 && !read[span.begin]) ++span.begin;
    while (span.size() != 0 && !read[span.end - 1]) --span.end;

    const auto sees_some = [&](const Reader& reader) {
      return !reader.is_attention || reader.AllSeeSome(batch, span);
    };
    const bool trims = span.size() != 0 && span.size() != read.size() &&
                       std::ranges::all_of(readers, sees_some) &&
                       AreModerate(frame.input<float>(kTokens), shape, batch, level);
    if (!trims) span = {0, read.size()};
    std::fill(read.begin() + span.begin, read.begin() + span.end, true);
  }

  // Whether a sequence's tokens are finite, and too small for their scores to outweigh the mask.
  bool AreModerate(const float* tokens, const Extents& shape, size_t batch, float level) const {
    const float most_mean_square = std::min(-level / 100, 1e16F) / gain_;
    if (!(most_mean_square >= 1)) return false;

    const size_t width = shape[2];
    for (size_t row = batch * shape[1]; row < (batch + 1) * shape[1]; ++row) {
      float squares = 0;
      mlas::ActiveKernels().reduction->each_row(mlas::ReductionKind::kSumOfSquares,
                                                tokens + row * width, width, 1, width, nullptr,
                                                &squares);
      if (!(squares <= most_mean_square * static_cast<float>(width))) return false;
    }
    return true;
  }

  Extents ranges_;  // The first and the end of each stretch of rows that is read in any case.
  Extents kinds_;
  std::vector<float> fills_;
  size_t attention_count_;  // Their masks come before the weights of sums.
  float gain_;              // Of a score over the tokens' mean square.
};

// Which sizes a view keeps is seldom provable at load, so it is checked here.
class KeepsAxes final : public Kernel {
 public:
  explicit KeepsAxes(const Node& node) : count_(node.IntIn("count", {1, kMaxRank})) {}

  Traits traits() const override { return {.measured_inputs = InputSet(1), .guards_rows = true}; }

  void InferShapes(ShapeRule& rule) const override {
    for (const int input : {0, 1}) rule.RequireRank(input, count_, kMaxRank);
    rule.SetShape(0, rule.shape(0));
  }

  Call Bind(Binding& binding) const override {
    const Extents& view = binding.shape(0);
    if (!std::equal(view.begin(), view.begin() + count_, binding.shape(1).begin())) {
      binding.ForbidSkippingRows();
    }
    binding.Ignore(1);
    binding.View(0, 0, binding.ReadStrided(0));
    return {};
  }

 private:
  int count_;
};

class ZeroPadding final : public Kernel {
 public:
  void InferShapes(ShapeRule& rule) const override {
    rule.RequireRank(0, 2, kMaxRank);
    rule.SetShape(0, rule.shape(0));
  }

  Call Bind(Binding& binding) const override {
    if (binding.ComputeInFloat() != ElementType::kFloat32) FailOnElementType(binding.type(0));
    const Extents& shape = binding.shape(0);
    const bool applies = ReadRowChoice(binding, 1, shape[0], shape[1]);
    const int64_t rows = shape[0] * shape[1];
    binding.AllowInPlace(0, 0);

    return [=, width = binding.output_size() / rows](const Frame& frame) {
      for (int64_t row = 0; row < rows; ++row) {
        float* output = frame.output<float>() + row * width;
        if (applies && !frame.input<bool>(1)[row]) {
          std::fill_n(output, width, 0.0F);
        } else if (frame.output() != frame.input(0)) {
          std::copy_n(frame.input<float>(0) + row * width, width, output);
        }
      }
    };
  }
};

}  // namespace

bool ReadRowChoice(Binding& binding, int input, int64_t batch, int64_t length) {
  if (!binding.has_input(input)) return false;

  binding.RequireType(input, ElementType::kBool);
  const bool applies = binding.shape(input) == Extents{batch, length};
  if (!applies) binding.Ignore(input);
  return applies;
}

OperatorRows LiveRowOperators() {
  static constexpr OperatorRow kRows[] = {
      {"ortolan.KeepsAxes", Make<KeepsAxes>},
      {"ortolan.LiveRows", Make<LiveRows>},
      {"ortolan.ZeroPadding", Make<ZeroPadding>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
