// NonMaxSuppression. Candidates leave a heap in order of score, so a class that fills its quota
// early never sorts the rest, and each is compared with whole vectors of the boxes kept so far.
#include <algorithm>
#include <bit>
#include <limits>

#include "base/threads/parallel.h"
#include "execute/operator.h"
#include "mlas/vector/boxes.h"

namespace ortolan::cpu {
namespace {

struct Limits {
  int64_t quota = 0;
  float overlap = 0;
  std::optional<float> score;
};

// A larger key has a higher score or, among equal scores, a lower index.
uint64_t RankKey(float score, uint32_t index) {
  const auto bits = std::bit_cast<uint32_t>(score + 0.0F);
  const uint32_t ordered = (bits >> 31) != 0 ? ~bits : bits | 0x80000000U;
  return uint64_t{ordered} << 32 | ~index;
}

size_t IndexIn(uint64_t key) { return ~static_cast<uint32_t>(key); }

class BoxList {
 public:
  bool Overlap(const mlas::Box& box, float threshold) const {
    return mlas::ActiveKernels().boxes->overlaps_any(box, blocks_.data(), blocks_.size(),
                                                     threshold);
  }

  void Add(const mlas::Box& box) {
    const size_t place = count_++ % mlas::BoxBlock::kBoxes;
    mlas::BoxBlock& block = place == 0 ? blocks_.emplace_back() : blocks_.back();
    block.top[place] = box.top;
    block.left[place] = box.left;
    block.bottom[place] = box.bottom;
    block.right[place] = box.right;
    block.area[place] = box.area;
  }

 private:
  std::vector<mlas::BoxBlock> blocks_;
  size_t count_ = 0;
};

// The plane is cut into upright strips, and a box is listed in each one that it touches. Two boxes
// that overlap share a strip. This pays most where a model has moved each class's boxes far from
// the others', to suppress all classes in one call.
class KeptBoxes {
 public:
  KeptBoxes() : strips_(1) {}

  // Strips are about twice as wide as the mean box, so that most boxes touch one or two.
  KeptBoxes(float left, float right, float mean_width) : left_(left) {
    constexpr float kMostStrips = 128;
    const float count = (right - left) / (2 * mean_width);
    strips_.resize(count > 1 ? static_cast<size_t>(std::min(count, kMostStrips)) : 1);
    scale_ = strips_.size() / (right - left);
  }

  bool AddUnlessOverlapping(const mlas::Box& box, float threshold) {
    const size_t first = StripOf(box.left);
    const size_t last = StripOf(box.right);
    for (size_t strip = first; strip <= last; ++strip) {
      if (strips_[strip].Overlap(box, threshold)) return false;
    }
    for (size_t strip = first; strip <= last; ++strip) strips_[strip].Add(box);
    return true;
  }

 private:
  size_t StripOf(float x) const {
    const float strip = (x - left_) * scale_;
    return strip > 0 ? static_cast<size_t>(std::min<float>(strip, strips_.size() - 1)) : 0;
  }

  float left_ = 0;
  float scale_ = 0;
  std::vector<BoxList> strips_;
};

class NonMaxSuppression final : public DynamicKernel {
 public:
  explicit NonMaxSuppression(const Node& node) : centred_(node.Flag("center_point_box")) {}

  void InferTypes(TypeRule& rule) const override { rule.SetType(0, ElementType::kInt64); }

  void InferShapes(ShapeRule& rule) const override { rule.SetShape(0, {Dim::Unknown(), 3}); }

  void Evaluate(const Evaluation& evaluation) const override {
    const Tensor boxes = evaluation.input(0).ConvertedTo(ElementType::kFloat32);
    const Tensor scores = evaluation.input(1).ConvertedTo(ElementType::kFloat32);
    const Extents& shape = scores.shape();
    if (shape.size() != 3 || boxes.shape() != Extents{shape[0], shape[2], 4} ||
        shape[2] > std::numeric_limits<uint32_t>::max()) {
      Fail("boxes must be [batch,boxes,4] and scores [batch,classes,boxes], but they are ",
           evaluation.Describe(0), " and ", evaluation.Describe(1));
    }
    const Limits limits = ReadLimits(evaluation);
    const int64_t classes = shape[1];
    const int64_t count = shape[2];

    std::vector<std::vector<uint32_t>> chosen(count > 0 ? shape[0] * classes : 0);
    ParallelRanges(
        evaluation.workers(), std::ssize(chosen), 16 * count, [&](int64_t begin, int64_t end, int) {
          for (int64_t list = begin; list < end; ++list) {
            chosen[list] = Choose(boxes.data<float>() + list / classes * count * 4,
                                  scores.elements<float>().subspan(list * count, count), limits);
          }
        });

    int64_t total = 0;
    for (const auto& list : chosen) total += std::ssize(list);
    auto* row = evaluation.Allocate(0, {total, 3}).mutable_data<int64_t>();
    for (int64_t list = 0; list < std::ssize(chosen); ++list) {
      for (const uint32_t index : chosen[list]) {
        *row++ = list / classes;
        *row++ = list % classes;
        *row++ = index;
      }
    }
  }

 private:
  static Limits ReadLimits(const Evaluation& evaluation) {
    const auto given = [&](int input) {
      return evaluation.has_input(input) && evaluation.input(input).size() > 0;
    };

    Limits limits;
    if (given(2)) limits.quota = evaluation.input(2).Integer();
    if (given(3)) limits.overlap = static_cast<float>(evaluation.input(3).Number());
    if (given(4)) limits.score = static_cast<float>(evaluation.input(4).Number());
    if (!(limits.overlap >= 0 && limits.overlap <= 1)) {
      Fail("iou_threshold must be from 0 to 1, but is ", limits.overlap);
    }
    return limits;
  }

  mlas::Box ReadBox(const float* numbers) const {
    float corners[4];
    std::copy_n(numbers, 4, corners);
    for (int axis = 0; centred_ && axis < 2; ++axis) {
      corners[axis] = numbers[axis] - numbers[axis + 2] / 2;
      corners[axis + 2] = numbers[axis] + numbers[axis + 2] / 2;
    }

    const auto [top, bottom] = std::minmax(corners[0], corners[2]);
    const auto [left, right] = std::minmax(corners[1], corners[3]);
    return {top, left, bottom, right, (bottom - top) * (right - left)};
  }

  KeptBoxes MakeRoom(const float* boxes, std::span<const uint64_t> keys, int64_t quota) const {
    // A few blocks of boxes are compared sooner than the candidates are measured.
    constexpr int64_t kFewestForStrips = 256;
    if (std::min<int64_t>(quota, std::ssize(keys)) < kFewestForStrips) return {};

    float left = std::numeric_limits<float>::max();
    float right = -left;
    float widths = 0;
    for (const uint64_t key : keys) {
      const mlas::Box box = ReadBox(boxes + IndexIn(key) * 4);
      left = std::min(left, box.left);
      right = std::max(right, box.right);
      widths += box.right - box.left;
    }
    return {left, right, widths / keys.size()};
  }

  std::vector<uint32_t> Choose(const float* boxes, std::span<const float> scores,
                               const Limits& limits) const {
    std::vector<uint64_t> heap;
    for (size_t index = 0; index < scores.size(); ++index) {
      if (!limits.score || scores[index] > *limits.score) {
        heap.push_back(RankKey(scores[index], index));
      }
    }
    std::ranges::make_heap(heap);

    KeptBoxes kept = MakeRoom(boxes, heap, limits.quota);
    std::vector<uint32_t> chosen;
    for (; !heap.empty() && std::ssize(chosen) < limits.quota; heap.pop_back()) {
      std::ranges::pop_heap(heap);
      const size_t index = IndexIn(heap.back());
      if (kept.AddUnlessOverlapping(ReadBox(boxes + index * 4), limits.overlap)) {
        chosen.push_back(index);
      }
    }
    return chosen;
  }

  bool centred_;
};

}  // namespace

OperatorRows SuppressionOperators() {
  static constexpr OperatorRow kRows[] = {{"NonMaxSuppression", Make<NonMaxSuppression>}};
  return kRows;
}

}  // namespace ortolan::cpu
