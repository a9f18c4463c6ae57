// Operators on the characters of strings, which are UTF-8.
#include <locale.h>
#include <wctype.h>

#include <algorithm>
#include <bit>
#include <memory>
#include <vector>

#include "base/copy/copy.h"
#include "base/hash_table.h"
#include "base/threads/parallel.h"
#include "execute/operator.h"
#include "re2/re2.h"

namespace ortolan::cpu {
namespace {

class StringConcat final : public Kernel {
 public:
  void InferShapes(ShapeRule& rule) const override {
    rule.SetShape(0, Broadcast(rule.shape(0), rule.shape(1)));
  }

  Call Bind(Binding& binding) const override {
    const int64_t count = binding.output_size();
    const Scratch scratch = binding.ReserveScratch(count * sizeof(Text));

    return [=, spread_heads = Spread(binding, 0),
            spread_tails = Spread(binding, 1)](const Frame& frame) {
      Text* output = frame.output<Text>();
      Text* tails = frame.scratch<Text>(scratch);
      spread_heads(frame.input(0), output, frame.workers());
      spread_tails(frame.input(1), tails, frame.workers());

      for (int64_t index = 0; index < count; ++index) {
        output[index] = frame.NewText(output[index].view(), tails[index].view());
      }
    };
  }

 private:
  // Broadcasts the handles of an input to the output's shape.
  static Copier Spread(Binding& binding, int input) {
    const Extents& shape = binding.output_shape();
    const Extents strides =
        BroadcastStrides(binding.shape(input), binding.ReadStrided(input), shape);
    return PlanCopy(shape, {ElementType::kString, strides},
                    {ElementType::kString, RowMajorStrides(shape)});
  }
};

class StringSplit final : public DynamicKernel {
 public:
  explicit StringSplit(const Node& node)
      : delimiter_(node.String("delimiter", "")), most_splits_(node.Int("maxsplit", -1)) {}

  void InferTypes(TypeRule& rule) const override {
    rule.SetType(0, ElementType::kString);
    rule.SetType(1, ElementType::kInt64);
  }

  void InferShapes(ShapeRule& rule) const override {
    Shape shape = rule.shape(0);
    rule.SetShape(1, shape);
    shape.push_back(Dim::Unknown());
    rule.SetShape(0, std::move(shape));
  }

  void Evaluate(const Evaluation& evaluation) const override {
    const Tensor& input = evaluation.input(0);
    std::vector<std::string_view> parts;
    std::vector<int64_t> counts;
    int64_t width = 0;
    for (const Text text : input.elements<Text>()) {
      counts.push_back(Split(text.view(), parts));
      width = std::max(width, counts.back());
    }

    Extents shape = input.shape();
    shape.push_back(width);
    const Tensor output(ElementType::kString, std::move(shape));
    Text* row = output.mutable_data<Text>();
    auto part = parts.begin();
    for (const int64_t count : counts) {
      std::generate_n(row, count, [&] { return evaluation.NewText(*part++); });
      row += width;
    }

    evaluation.SetOutput(0, output);
    evaluation.SetOutput(1, Tensor::List(counts).Reshaped(input.shape()));
  }

 private:
  // Appends the parts of `rest` and returns their number. Without a delimiter, runs of white space
  // divide them, and none is empty.
  int64_t Split(std::string_view rest, std::vector<std::string_view>& parts) const {
    constexpr std::string_view kSpace = " \t\n\v\f\r";
    const bool on_space = delimiter_.empty();

    for (int64_t splits = 0;; ++splits) {
      if (on_space) {
        rest.remove_prefix(std::min(rest.find_first_not_of(kSpace), rest.size()));
        if (rest.empty()) return splits;
      }

      const size_t end = on_space ? rest.find_first_of(kSpace) : rest.find(delimiter_);
      if (end == std::string_view::npos || splits == most_splits_) {
        parts.push_back(rest);
        return splits + 1;
      }
      parts.push_back(rest.substr(0, end));
      rest.remove_prefix(end + delimiter_.size());
    }
  }

  std::string delimiter_;
  int64_t most_splits_;
};

// Removes one character from the front of `text`, and returns its code. Fails on invalid UTF-8.
char32_t TakeCharacter(std::string_view& text) {
  const auto lead = static_cast<uint8_t>(text.front());
  const size_t length = lead < 0x80 ? 1 : std::countl_one(lead);
  bool is_valid = (lead < 0x80 || lead >= 0xc2) && length <= std::min<size_t>(text.size(), 4);

  char32_t code = length == 1 ? lead : lead & (0x7f >> length);
  for (size_t index = 1; is_valid && index < length; ++index) {
    is_valid = (text[index] & 0xc0) == 0x80;
    code = (code << 6) | (text[index] & 0x3f);
  }
  if (!is_valid) Fail("a string is not valid UTF-8");

  text.remove_prefix(length);
  return code;
}

void AppendCharacter(std::string& text, char32_t code) {
  const int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  text += static_cast<char>(more == 0 ? code : (0xff80 >> more) | (code >> (6 * more)));
  for (int rest = more; rest-- > 0;) {
    text += static_cast<char>(0x80 | ((code >> (6 * rest)) & 0x3f));
  }
}

enum class Case : uint8_t { kNone, kLower, kUpper };

// Changes case by the rules of a locale. Few systems have many installed, so the fallbacks are the
// language-neutral rules of Unicode, then those of ASCII.
class CaseRules {
 public:
  explicit CaseRules(const std::string& name) {
    const bool is_path = name.find('/') != std::string::npos;
    const std::string wanted = is_path ? "C.UTF-8" : name.substr(0, name.find('.')) + ".UTF-8";
    for (const char* choice : {wanted.c_str(), "C.UTF-8", "C"}) {
      if (!locale_) locale_.reset(newlocale(LC_CTYPE_MASK, choice, nullptr));
    }
    if (!locale_) Fail(ErrorCode::kFail, "the system has no locale");
  }

  std::string Change(std::string_view text, Case to) const {
    const auto change = to == Case::kLower ? towlower_l : towupper_l;
    std::string result;
    while (!text.empty()) AppendCharacter(result, change(TakeCharacter(text), locale_.get()));
    return result;
  }

 private:
  struct Free {
    void operator()(locale_t locale) const { freelocale(locale); }
  };
  std::unique_ptr<std::remove_pointer_t<locale_t>, Free> locale_;
};

class StringNormalizer final : public DynamicKernel {
 public:
  explicit StringNormalizer(const Node& node)
      : rules_(node.String("locale", "en_US")),
        case_(node.Choice<Case>("case_change_action", {"NONE", "LOWER", "UPPER"})),
        is_case_sensitive_(node.Flag("is_case_sensitive")) {
    for (const std::string& word : node.Strings("stopwords")) stop_words_.insert(Comparable(word));
  }

  void InferShapes(ShapeRule& rule) const override {
    rule.RequireRank(0, 1, 2);
    Shape shape = rule.shape(0);
    shape.back() = Dim::Unknown();
    rule.SetShape(0, std::move(shape));
  }

  void Evaluate(const Evaluation& evaluation) const override {
    Extents shape = evaluation.input(0).shape();
    if (shape.size() != 1 && (shape.size() != 2 || shape[0] != 1)) {
      Fail(evaluation.Describe(0), ", must be one row");
    }

    std::vector<Text> kept;
    for (const Text word : evaluation.input(0).elements<Text>()) {
      if (!stop_words_.empty() && stop_words_.contains(Comparable(word.view()))) continue;
      kept.push_back(case_ == Case::kNone ? word
                                          : evaluation.NewText(rules_.Change(word.view(), case_)));
    }
    if (kept.empty()) kept.emplace_back();

    shape.back() = std::ssize(kept);
    std::ranges::copy(kept, evaluation.Allocate(0, shape).mutable_data<Text>());
  }

 private:
  std::string Comparable(std::string_view word) const {
    return is_case_sensitive_ ? std::string(word) : rules_.Change(word, Case::kLower);
  }

  CaseRules rules_;
  Case case_;
  bool is_case_sensitive_;
  HashSet<std::string> stop_words_;
};

class RegexFullMatch final : public Kernel {
 public:
  explicit RegexFullMatch(const Node& node) : pattern_(node.String("pattern", ""), RE2::Quiet) {
    if (!pattern_.ok()) {
      Fail("the pattern ", Quoted(pattern_.pattern()), " is not valid: ", pattern_.error());
    }
  }

  void InferTypes(TypeRule& rule) const override { rule.SetType(0, ElementType::kBool); }

  void InferShapes(ShapeRule& rule) const override { rule.SetShape(0, rule.shape(0)); }

  Call Bind(Binding& binding) const override {
    constexpr int64_t kCostPerMatch = 512;

    return [this, count = binding.size(0)](const Frame& frame) {
      ParallelRanges(frame.workers(), count, kCostPerMatch, [&](int64_t begin, int64_t end, int) {
        for (int64_t index = begin; index < end; ++index) {
          const std::string_view text = frame.input<Text>(0)[index].view();
          frame.output<bool>()[index] = RE2::FullMatch({text.data(), text.size()}, pattern_);
        }
      });
    };
  }

 private:
  RE2 pattern_;
};

}  // namespace

OperatorRows StringOperators() {
  static constexpr OperatorRow kRows[] = {
      {"RegexFullMatch", Make<RegexFullMatch>},
      {"StringConcat", Make<StringConcat>},
      {"StringNormalizer", Make<StringNormalizer>},
      {"StringSplit", Make<StringSplit>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
