// TfIdfVectorizer: counts the n-grams of a pool in rows of tokens.
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "base/hash_table.h"
#include "base/threads/parallel.h"
#include "execute/operator.h"

namespace ortolan::cpu {
namespace {

// The pool as a trie over integer tokens. Strings are numbered first.
class NgramPool {
 public:
  static constexpr int64_t kRoot = 0;
  static constexpr int64_t kNone = -1;

  explicit NgramPool(const Node& node) {
    Extents tokens = node.Ints("pool_int64s");
    for (const std::string& word : node.Strings("pool_strings")) {
      tokens.push_back(words_.try_emplace(word, words_.size()).first->second);
    }

    // The n-grams of each length lie together, from the shortest.
    Extents starts = node.Ints("ngram_counts");
    starts.push_back(std::ssize(tokens));
    const Extents columns = node.Ints("ngram_indexes");
    size_t ngram = 0;
    for (int64_t length = 1; length < std::ssize(starts); ++length) {
      const int64_t begin = starts[length - 1];
      const int64_t end = starts[length];
      if (begin < 0 || begin > end || end > std::ssize(tokens) || (end - begin) % length != 0) {
        Fail("ngram_counts do not divide a pool of ", tokens.size(), " into ", length, "-grams");
      }

      for (int64_t start = begin; start < end; start += length, ++ngram) {
        if (ngram == columns.size() || columns[ngram] < 0) {
          Fail("ngram_indexes give no column for n-gram ", ngram);
        }
        Insert({tokens.data() + start, static_cast<size_t>(length)}, columns[ngram]);
      }
    }
  }

  bool has_words() const { return !words_.empty(); }

  int64_t TokenOf(Text word) const {
    const auto found = words_.find(word.view());
    return found == words_.end() ? kNone : found->second;
  }

  int64_t Child(int64_t prefix, int64_t token) const {
    const auto found = children_.find(std::pair(prefix, token));
    return found == children_.end() ? kNone : found->second;
  }

  // Where the n-gram is counted; kNone if it only starts longer ones.
  int64_t column(int64_t ngram) const { return columns_[ngram]; }

 private:
  void Insert(std::span<const int64_t> tokens, int64_t column) {
    int64_t ngram = kRoot;
    for (const int64_t token : tokens) {
      const auto [child, is_new] = children_.try_emplace({ngram, token}, columns_.size());
      if (is_new) columns_.push_back(kNone);
      ngram = child->second;
    }
    columns_[ngram] = column;
  }

  HashMap<std::string, int64_t> words_;
  HashMap<std::pair<int64_t, int64_t>, int64_t> children_;
  std::vector<int64_t> columns_ = {kNone};
};

class TfIdfVectorizer final : public Kernel {
 public:
  explicit TfIdfVectorizer(const Node& node)
      : pool_(node),
        mode_(node.Choice<Mode>("mode", {"TF", "IDF", "TFIDF"})),
        shortest_(node.Int("min_gram_length")),
        longest_(node.Int("max_gram_length")),
        most_skips_(node.Int("max_skip_count")),
        weights_(node.Floats("weights").begin(), node.Floats("weights").end()) {
    for (const int64_t column : node.Ints("ngram_indexes")) width_ = Max(width_, Dim(column) + 1);
    if (shortest_ < 1 || longest_ < shortest_ || most_skips_ < 0) {
      Fail("there are no n-grams of length ", shortest_, " to ", longest_, " that skip up to ",
           most_skips_);
    }
  }

  void InferTypes(TypeRule& rule) const override {
    if (pool_.has_words()) rule.RequireType(0, ElementType::kString);
    rule.SetType(0, ElementType::kFloat32);
  }

  void InferShapes(ShapeRule& rule) const override {
    rule.RequireRank(0, 0, 2);
    rule.SetShape(0, rule.rank(0) == 2 ? Shape{rule.shape(0)[0], width_} : Shape{width_});
  }

  Call Bind(Binding& binding) const override {
    constexpr int64_t kCostPerToken = 128;

    const bool has_words = binding.type(0) == ElementType::kString;
    if (!has_words) binding.ReadAs(0, ElementType::kInt64);
    const size_t width = width_.value();
    const int64_t rows = binding.output_size() / width_.value();
    const size_t length = binding.size(0) / rows;
    const Scratch scratch = binding.ReserveWorkerScratch(has_words ? length * sizeof(int64_t) : 0);

    return [=, this](const Frame& frame) {
      const auto count_rows = [&](int64_t begin, int64_t end, int worker) {
        for (int64_t row = begin; row < end; ++row) {
          const int64_t* tokens = has_words ? Number({frame.input<Text>(0) + row * length, length},
                                                     frame.scratch<int64_t>(scratch, worker))
                                            : frame.input<int64_t>(0) + row * length;
          const std::span<float> counts(frame.output<float>() + row * width, width);
          Count({tokens, length}, counts);
          Weigh(counts);
        }
      };
      ParallelRanges(frame.workers(), rows, length * kCostPerToken + width, count_rows);
    };
  }

 private:
  enum class Mode : uint8_t { kCount, kWeight, kWeightedCount };

  const int64_t* Number(std::span<const Text> words, int64_t* tokens) const {
    std::ranges::transform(words, tokens, [&](Text word) { return pool_.TokenOf(word); });
    return tokens;
  }

  void Count(std::span<const int64_t> tokens, std::span<float> counts) const {
    std::ranges::fill(counts, 0.0F);

    const int64_t most_skips = longest_ == 1 ? 0 : std::min<int64_t>(most_skips_, tokens.size());
    for (int64_t skips = 0; skips <= most_skips; ++skips) {
      // Skipping does not make new unigrams.
      const int64_t shortest = skips == 0 ? shortest_ : std::max<int64_t>(shortest_, 2);

      for (size_t start = 0; start < tokens.size(); ++start) {
        int64_t ngram = NgramPool::kRoot;
        size_t next = start;
        for (int64_t length = 1; length <= longest_ && next < tokens.size(); ++length) {
          ngram = pool_.Child(ngram, tokens[next]);
          if (ngram == NgramPool::kNone) break;
          if (length >= shortest && pool_.column(ngram) != NgramPool::kNone) {
            ++counts[pool_.column(ngram)];
          }
          next += skips + 1;
        }
      }
    }
  }

  // Weights go by column, as the reference implementation has it and exporters expect.
  void Weigh(std::span<float> counts) const {
    if (mode_ == Mode::kCount) return;

    for (size_t column = 0; column < counts.size(); ++column) {
      if (mode_ == Mode::kWeight) counts[column] = std::min(counts[column], 1.0F);
      if (column < weights_.size()) counts[column] *= weights_[column];
    }
  }

  NgramPool pool_;
  Mode mode_;
  int64_t shortest_;
  int64_t longest_;
  int64_t most_skips_;
  std::vector<float> weights_;
  Dim width_ = 0;
};

}  // namespace

OperatorRows NgramOperators() {
  static constexpr OperatorRow kRows[] = {{"TfIdfVectorizer", Make<TfIdfVectorizer>}};
  return kRows;
}

}  // namespace ortolan::cpu
