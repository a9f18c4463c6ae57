// com.microsoft.Tokenizer, with which every text pipeline from scikit-learn starts. It turns each
// string into a row of tokens, padded to the longest row.
#include <algorithm>
#include <memory>
#include <vector>

#include "execute/operator.h"
#include "re2/re2.h"

namespace ortolan::cpu {
namespace {

using Tokens = std::vector<std::string_view>;

bool StartsCharacter(char byte) { return (byte & 0xc0) != 0x80; }

size_t FirstCharacterBytes(std::string_view text) {
  return std::find_if(text.begin() + 1, text.end(), StartsCharacter) - text.begin();
}

std::unique_ptr<RE2> CompilePattern(const std::string& pattern) {
  RE2::Options options(RE2::Quiet);
  options.set_longest_match(true);
  auto compiled = std::make_unique<RE2>(pattern, options);
  if (!compiled->ok()) Fail("the pattern ", Quoted(pattern), " is wrong: ", compiled->error());
  return compiled;
}

// The first match from `start` on, as a part of `text`.
std::optional<std::string_view> Search(const RE2& pattern, std::string_view text, size_t start) {
  absl::string_view match;
  if (!pattern.Match(text, start, text.size(), RE2::UNANCHORED, &match, 1)) return std::nullopt;
  return match;
}

class Tokenizer final : public DynamicKernel {
 public:
  explicit Tokenizer(const Node& node)
      : marks_ends_(node.Flag("mark")),
        fewest_characters_(node.IntIn("mincharnum", kPositive)),
        padding_(node.String("pad_value")) {
    const std::span<const std::string> separators = node.Strings("separators");
    if (separators.empty()) {
      token_ = CompilePattern(node.String("tokenexp"));
    } else if (separators.size() == 1 && separators[0].empty()) {
      token_ = CompilePattern("(?s).");
    } else {
      for (const std::string& separator : separators) {
        separators_.push_back(CompilePattern(separator));
      }
    }
  }

  void InferTypes(TypeRule& rule) const override {
    rule.RequireType(0, ElementType::kString);
    rule.SetType(0, ElementType::kString);
  }

  void InferShapes(ShapeRule& rule) const override {
    rule.RequireRank(0, 1, 2);
    Shape shape = rule.shape(0);
    shape.push_back(Dim::Unknown());
    rule.SetShape(0, std::move(shape));
  }

  void Evaluate(const Evaluation& evaluation) const override {
    std::vector<Tokens> rows;
    size_t width = 0;
    for (const Text text : evaluation.input(0).elements<Text>()) {
      Tokens& row = rows.emplace_back(token_ ? FindTokens(text.view()) : Separate(text.view()));
      if (marks_ends_) {
        row.insert(row.begin(), "\x02");
        row.emplace_back("\x03");
      }
      width = std::max(width, row.size());
    }

    Extents shape = evaluation.input(0).shape();
    shape.push_back(static_cast<int64_t>(width));
    const Tensor output = evaluation.Allocate(0, std::move(shape));
    Text* next = output.mutable_data<Text>();
    for (const Tokens& row : rows) {
      for (const std::string_view token : row) *next++ = evaluation.NewText(token);
      next = std::fill_n(next, width - row.size(), Text(&padding_));
    }
  }

 private:
  bool IsLongEnough(std::string_view token) const {
    return std::ranges::count_if(token, StartsCharacter) >= fewest_characters_;
  }

  Tokens FindTokens(std::string_view text) const {
    Tokens tokens;
    for (size_t start = 0; start < text.size();) {
      const std::optional<std::string_view> match = Search(*token_, text, start);
      start = match ? match->data() - text.data() : text.size();
      if (start == text.size()) break;

      if (IsLongEnough(*match)) tokens.push_back(*match);
      start += IsLongEnough(*match) ? match->size() : FirstCharacterBytes(text.substr(start));
    }
    return tokens;
  }

  // Each separator cuts the pieces that those before it left.
  Tokens Separate(std::string_view text) const {
    Tokens pieces = {text};
    for (const std::unique_ptr<RE2>& separator : separators_) {
      for (const std::string_view piece : std::exchange(pieces, {})) Cut(piece, *separator, pieces);
    }
    return pieces;
  }

  void Cut(std::string_view text, const RE2& separator, Tokens& pieces) const {
    for (size_t start = 0; start < text.size();) {
      const std::optional<std::string_view> match = Search(separator, text, start);
      const size_t end = match ? match->data() - text.data() : text.size();
      const std::string_view piece = text.substr(start, end - start);
      if (IsLongEnough(piece)) pieces.push_back(piece);
      if (end == text.size()) return;
      start = end + (match->empty() ? FirstCharacterBytes(text.substr(end)) : match->size());
    }
  }

  bool marks_ends_;
  int64_t fewest_characters_;
  std::string padding_;
  std::unique_ptr<RE2> token_;  // Either this or the separators.
  std::vector<std::unique_ptr<RE2>> separators_;
};

}  // namespace

OperatorRows TokenizerOperators() {
  static constexpr OperatorRow kRows[] = {{"com.microsoft.Tokenizer", Make<Tokenizer>}};
  return kRows;
}

}  // namespace ortolan::cpu
