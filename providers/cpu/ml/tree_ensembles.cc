// The three operators on ensembles of decision trees.
#include <algorithm>
#include <variant>

#include "base/threads/parallel.h"
#include "cpu/ml/common.h"
#include "cpu/ml/forest.h"

namespace ortolan::cpu {
namespace {

class Ensemble : public Kernel {
 public:
  void InferShapes(ShapeRule& rule) const override { rule.SetShape(0, {RowCount(rule), targets_}); }

  void Prepare(Preparation& preparation) final { Compile(preparation.node()); }

  Call Bind(Binding& binding) const final {
    return std::holds_alternative<Forest<double>>(forest_) ? BindAs<double>(binding)
                                                           : BindAs<float>(binding);
  }

  // A node on a constant may be folded without being prepared, so that one is compiled at once.
  template <typename Derived>
  static std::unique_ptr<Operator> Create(const Node& node) {
    auto ensemble = std::make_unique<Derived>(node);
    if (node.input(0) != nullptr && node.input(0)->constant) ensemble->Compile(node);
    return ensemble;
  }

 protected:
  Ensemble(const Node& node, int64_t targets, Aggregate aggregate, PostTransform transform)
      : targets_(targets), transform_(transform), aggregate_(aggregate) {
    if (const Tensor base = FindList(node, {"base_values", "base_values_as_tensor"})) {
      if (base.size() > targets) {
        Fail("there are ", base.size(), " base values for ", targets, " scores");
      }
      for (int64_t i = 0; i < base.size(); ++i) base_.push_back(base.Number(i));
    }
  }

  virtual Trees Read(const Node& node) = 0;

  // The output that holds the scores.
  virtual int score_output() const { return 0; }

  // Sees the scores of `rows` rows from `first` on, before they are transformed.
  virtual void Decide(const Frame&, int64_t /*first*/, int64_t /*rows*/, float*) const {}
  virtual void Decide(const Frame&, int64_t /*first*/, int64_t /*rows*/, double*) const {}

  int64_t targets_;
  PostTransform transform_;
  std::vector<double> base_;

 private:
  void Compile(const Node& node) {
    const Tensor thresholds = node.Data("nodes_values_as_tensor");
    const Tensor splits = node.Data("nodes_splits");
    if (node.input(0)->element() == ElementType::kFloat64 ||
        thresholds.type() == ElementType::kFloat64 || splits.type() == ElementType::kFloat64) {
      forest_.emplace<Forest<double>>(Read(node), targets_, aggregate_);
    } else {
      forest_.emplace<Forest<float>>(Read(node), targets_, aggregate_);
    }
  }

  template <typename T>
  Call BindAs(Binding& binding) const {
    using Key = typename Forest<T>::Key;
    const Forest<T>& forest = std::get<Forest<T>>(forest_);
    const int64_t rows = RowCount(binding);
    if (binding.shape(0).back() < forest.features()) {
      Fail("the trees read feature ", forest.features() - 1, ", but get ", binding.Describe(0));
    }

    binding.ReadAs(0, kTypeOf<T>);
    binding.WriteAs(score_output(), kTypeOf<T>);
    const Scratch keys = binding.ReserveWorkerScratch(forest.KeyCount(rows) * sizeof(Key));

    return [this, &forest, rows, keys, width = binding.shape(0).back()](const Frame& frame) {
      // Each task reads every tree, so tasks are few and hold whole groups of rows.
      constexpr int64_t kTaskRows = 8 * Forest<T>::kLanes;
      const int64_t tasks = (rows + kTaskRows - 1) / kTaskRows;
      ParallelRanges(frame.workers(), tasks, kTaskRows * forest.steps_per_row(),
                     [&](int64_t begin, int64_t end, int worker) {
                       Run(frame, forest, width, begin * kTaskRows, std::min(rows, end * kTaskRows),
                           frame.scratch<Key>(keys, worker));
                     });
    };
  }

  template <typename T>
  void Run(const Frame& frame, const Forest<T>& forest, int64_t width, int64_t begin, int64_t end,
           typename Forest<T>::Key* keys) const {
    for (int64_t first = begin; first < end; first += Forest<T>::kBlockRows) {
      const int64_t rows = std::min(Forest<T>::kBlockRows, end - first);
      T* scores = frame.output<T>(score_output()) + first * targets_;
      forest.Score(frame.input<T>(0) + first * width, width, rows, keys, scores);

      for (size_t target = 0; target < base_.size(); ++target) {
        const auto base = static_cast<T>(base_[target]);
        for (int64_t row = 0; row < rows; ++row) scores[row * targets_ + target] += base;
      }
      Decide(frame, first, rows, scores);
      Transform(transform_, scores, rows, targets_);
    }
  }

  Aggregate aggregate_;
  std::variant<std::monostate, Forest<float>, Forest<double>> forest_;
};

class TreeEnsemble final : public Ensemble {
 public:
  explicit TreeEnsemble(const Node& node)
      : Ensemble(node, node.IntIn("n_targets", kPositive, 1),
                 ReadCode(node, "aggregate_function", Aggregate::kSum, Aggregate::kMax),
                 ReadCode(node, "post_transform", PostTransform::kNone, PostTransform::kProbit)) {}

 private:
  template <typename Enum>
  static Enum ReadCode(const Node& node, std::string_view name, Enum fallback, Enum last) {
    return static_cast<Enum>(
        node.IntIn(name, {0, static_cast<int64_t>(last)}, static_cast<int64_t>(fallback)));
  }

  Trees Read(const Node& node) override { return ReadLinkedTrees(node, targets_); }
};

class TreeEnsembleRegressor final : public Ensemble {
 public:
  explicit TreeEnsembleRegressor(const Node& node)
      : Ensemble(node, node.IntIn("n_targets", kPositive, 1), ReadAggregate(node),
                 ReadPostTransform(node)) {}

  void InferTypes(TypeRule& rule) const override { rule.SetType(0, ElementType::kFloat32); }

 private:
  static Aggregate ReadAggregate(const Node& node) {
    if (!node.Has("aggregate_function")) return Aggregate::kSum;
    return node.Choice<Aggregate>("aggregate_function", {"AVERAGE", "SUM", "MIN", "MAX"});
  }

  Trees Read(const Node& node) override { return ReadNumberedTrees(node, "target", targets_); }
};

// Exporters give a model of two classes a single score, for the second class, and file it under
// class 0. It is a probability if no weight is negative and no logistic function follows, and else
// a margin around zero. The label is always that of the highest score.
class TreeEnsembleClassifier final : public Ensemble {
 public:
  explicit TreeEnsembleClassifier(const Node& node)
      : Ensemble(node, ClassLabels(node).count(), Aggregate::kSum, ReadPostTransform(node)),
        labels_(node) {}

  void InferTypes(TypeRule& rule) const override { labels_.InferTypes(rule); }

  void InferShapes(ShapeRule& rule) const override { ClassLabels::InferShapes(rule, targets_); }

 private:
  Trees Read(const Node& node) override {
    Trees trees = ReadNumberedTrees(node, "class", targets_);
    const auto is_first_class = [](Trees::Vote vote) { return vote.target == 0; };
    has_single_score_ =
        targets_ == 2 && !trees.votes.empty() && std::ranges::all_of(trees.votes, is_first_class);
    is_probability_ = transform_ != PostTransform::kLogistic &&
                      std::ranges::none_of(trees.votes, [](auto vote) { return vote.weight < 0; });
    return trees;
  }

  int score_output() const override { return 1; }

  void Decide(const Frame& frame, int64_t first, int64_t rows, float* scores) const override {
    Label(frame, first, rows, scores);
  }

  void Decide(const Frame& frame, int64_t first, int64_t rows, double* scores) const override {
    Label(frame, first, rows, scores);
  }

  template <typename T>
  void Label(const Frame& frame, int64_t first, int64_t rows, T* scores) const {
    for (int64_t row = first; row < first + rows; ++row, scores += targets_) {
      if (has_single_score_) {
        scores[1] = scores[0];
        scores[0] = is_probability_ ? 1 - scores[1] : -scores[1];
      }
      labels_.Write(frame, row, std::max_element(scores, scores + targets_) - scores);
    }
  }

  ClassLabels labels_;
  bool has_single_score_ = false;
  bool is_probability_ = false;
};

}  // namespace

OperatorRows TreeOperators() {
  static constexpr OperatorRow kRows[] = {
      {"ai.onnx.ml.TreeEnsemble", Ensemble::Create<TreeEnsemble>},
      {"ai.onnx.ml.TreeEnsembleClassifier", Ensemble::Create<TreeEnsembleClassifier>},
      {"ai.onnx.ml.TreeEnsembleRegressor", Ensemble::Create<TreeEnsembleRegressor>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
