// The classification losses. Those of the samples are added up in float64.
#include <cmath>
#include <limits>

#include "base/threads/parallel.h"
#include "cpu/tensor/element_copies.h"
#include "mlas/vector/reduce.h"

namespace ortolan::cpu {
namespace {

// NegativeLogLikelihoodLoss, and SoftmaxCrossEntropyLoss, which first takes the log-softmax of its
// scores. The scores are [batch, classes, positions...], with one label for each batch and
// position.
class Loss final : public Kernel {
 public:
  Loss(const Node& node, bool normalizes)
      : normalizes_(normalizes),
        reduction_(node.Choice<Reduction>("reduction", {"mean", "sum", "none"})) {
    if (node.Has("ignore_index")) ignored_ = node.Int("ignore_index");
  }

  void InferShapes(ShapeRule& rule) const override {
    rule.RequireRank(kScores, 2, kMaxRank);
    Shape labels = rule.shape(kScores);
    if (rule.has_input(kWeights)) rule.RequireSize(kWeights, labels[1]);
    labels.erase(labels.begin() + 1);
    rule.RequireShape(kLabels, labels);

    rule.SetShape(0, reduction_ == Reduction::kNone ? labels : Shape());
    rule.SetShape(1, rule.shape(kScores));
  }

  Call Bind(Binding& binding) const override {
    binding.ReadAs(kLabels, ElementType::kInt64);
    binding.ReadAs(kWeights, ElementType::kFloat64);
    binding.WriteAs(0, ElementType::kFloat64);

    const ElementType type = ArithmeticType(binding.type(kScores));
    binding.ReadAs(kScores, type);
    binding.WriteAs(1, type);
    const auto loss_of =
        Dispatch<float, double>(type, []<typename T>() { return &Loss::LossOf<T>; });

    const AroundAxis scores(binding.shape(kScores), 1);
    const int64_t count = binding.size(kLabels);
    const Scratch scratch = binding.ReserveScratch(count * sizeof(double));

    return [=, this](const Frame& frame) {
      auto* losses = reduction_ == Reduction::kNone ? frame.output<double>() : nullptr;
      if (!losses) losses = frame.scratch<double>(scratch);

      const int64_t cost = normalizes_ ? scores.size * kCostOfExponential : 1;
      ParallelRanges(frame.workers(), count, cost, [&](int64_t begin, int64_t end, int) {
        for (int64_t sample = begin; sample < end; ++sample) {
          losses[sample] = (this->*loss_of)(frame, scores, sample);
        }
      });
      if (reduction_ != Reduction::kNone) *frame.output<double>() = Reduce(frame, losses, count);
    };
  }

 private:
  enum Input : uint8_t { kScores, kLabels, kWeights };
  enum class Reduction : uint8_t { kMean, kSum, kNone };
  static constexpr int64_t kCostOfExponential = 32;

  template <typename T>
  static double LogSumExp(const T* line, const AroundAxis& scores) {
    if constexpr (std::is_same_v<T, float>) {
      if (scores.inner == 1) {
        const auto reduce = mlas::ActiveKernels().reduction->each_row;
        float largest = 0;
        float sum = 0;
        reduce(mlas::ReductionKind::kMax, line, 0, 1, scores.size, nullptr, &largest);
        reduce(mlas::ReductionKind::kSumOfExps, line, 0, 1, scores.size, &largest, &sum);
        return largest + std::log(double{sum});
      }
    }

    double largest = -std::numeric_limits<double>::infinity();
    for (int64_t index = 0; index < scores.size; ++index) {
      largest = std::fmax(largest, line[index * scores.inner]);
    }

    double sum = 0;
    for (int64_t index = 0; index < scores.size; ++index) {
      sum += std::exp(line[index * scores.inner] - largest);
    }
    return largest + std::log(sum);
  }

  static double WeightOf(const Frame& frame, int64_t label) {
    return frame.input(kWeights) ? frame.input<double>(kWeights)[label] : 1;
  }

  // Also writes the sample's log-probabilities, if they are asked for.
  template <typename T>
  double LossOf(const Frame& frame, const AroundAxis& scores, int64_t sample) const {
    const int64_t first =
        sample / scores.inner * scores.size * scores.inner + sample % scores.inner;
    const T* line = frame.input<T>(kScores) + first;
    const double shift = normalizes_ ? LogSumExp(line, scores) : 0;

    if (auto* logarithms = frame.output<T>(1)) {
      for (int64_t index = 0; index < scores.size; ++index) {
        logarithms[first + index * scores.inner] =
            static_cast<T>(line[index * scores.inner] - shift);
      }
    }

    const int64_t label = frame.input<int64_t>(kLabels)[sample];
    if (label == ignored_) return 0;
    if (label < 0 || label >= scores.size) {
      Fail("label ", label, " is not one of the ", scores.size, " classes");
    }
    return (shift - line[label * scores.inner]) * WeightOf(frame, label);
  }

  double Reduce(const Frame& frame, const double* losses, int64_t count) const {
    double total = 0;
    double total_weight = 0;
    for (int64_t sample = 0; sample < count; ++sample) {
      const int64_t label = frame.input<int64_t>(kLabels)[sample];
      total += losses[sample];
      if (label != ignored_) total_weight += WeightOf(frame, label);
    }
    return reduction_ == Reduction::kMean ? total / total_weight : total;
  }

  bool normalizes_;
  Reduction reduction_;
  std::optional<int64_t> ignored_;
};

}  // namespace

OperatorRows LossOperators() {
  static constexpr OperatorRow kRows[] = {
      {"NegativeLogLikelihoodLoss", Make<Loss, false>},
      {"SoftmaxCrossEntropyLoss", Make<Loss, true>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
