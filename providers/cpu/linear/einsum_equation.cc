#include "cpu/linear/einsum_equation.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "base/error.h"

namespace ortolan::cpu {

AxisOrder Joined(std::initializer_list<AxisOrder> parts) {
  AxisOrder all;
  for (const AxisOrder& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

Equation::Equation(const std::string& text) : text_(text) {
  terms_.emplace_back();
  for (size_t index = 0; index < text.size(); ++index) {
    const std::string_view rest = std::string_view(text).substr(index);
    std::string& term = terms_.back();
    if (absl::ascii_isalpha(rest[0])) {
      term += rest[0];
      if (letters_.find(rest[0]) == std::string::npos) letters_ += rest[0];
    } else if (rest.starts_with("...") && term.find('.') == std::string::npos) {
      term += '.';
      index += 2;
    } else if (!has_output_ && (rest[0] == ',' || rest.starts_with("->"))) {
      has_output_ = rest[0] == '-';
      index += has_output_ ? 1 : 0;
      terms_.emplace_back();
    } else if (rest[0] != ' ') {
      Fail("equation ", Quoted(text), " cannot be read from character ", index, " on");
    }
  }
  std::ranges::sort(letters_);
  if (!has_output_) terms_.push_back(ImpliedOutput());
  CheckOutput();
}

Labels Equation::Apply(const std::vector<Shape>& shapes) const {
  if (shapes.size() + 1 != terms_.size()) {
    Fail("equation ", Quoted(text_), " has ", terms_.size() - 1, " operands, not ", shapes.size());
  }
  int64_t widest = 0;
  for (size_t input = 0; input < shapes.size(); ++input) {
    widest = std::max(widest, EllipsisRank(input, shapes[input]));
  }

  Labels labels = {.output = Spell(terms_.back(), widest, widest),
                   .sizes = Shape(widest + letters_.size(), 1)};
  for (size_t input = 0; input < shapes.size(); ++input) {
    const Shape& shape = shapes[input];
    const AxisOrder term = Spell(terms_[input], EllipsisRank(input, shape), widest);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const size_t first = std::ranges::find(term, term[axis]) - term.begin();
      Unify(shape[first], shape[axis], "the sides of a diagonal");
      Dim& size = labels.sizes[term[axis]];
      if (size != 1 && shape[axis] != 1) Unify(size, shape[axis], "axes with one label");
      size = Broadcast({size}, {shape[axis]})[0];
    }
    labels.inputs.push_back(term);
  }
  return labels;
}

int64_t Equation::InputUses(char letter, size_t inputs) const {
  int64_t uses = 0;
  for (size_t input = 0; input < inputs; ++input) uses += std::ranges::count(terms_[input], letter);
  return uses;
}

std::string Equation::ImpliedOutput() const {
  std::string output = ".";
  for (const char letter : letters_) {
    if (InputUses(letter, terms_.size()) == 1) output += letter;
  }
  return output;
}

void Equation::CheckOutput() const {
  for (const char letter : terms_.back()) {
    if (letter == '.') continue;
    if (std::ranges::count(terms_.back(), letter) > 1 ||
        InputUses(letter, terms_.size() - 1) == 0) {
      Fail("each output label of equation ", Quoted(text_), " must be new and come from an input");
    }
  }
}

int64_t Equation::EllipsisRank(size_t input, const Shape& shape) const {
  const int64_t ellipses = std::ranges::count(terms_[input], '.');
  const int64_t rank = std::ssize(shape) - std::ssize(terms_[input]) + ellipses;
  if (rank < 0 || (rank > 0 && ellipses == 0)) {
    Fail("operand ", input, " of equation ", Quoted(text_), " cannot have the shape ", shape);
  }
  return rank;
}

// A shorter ellipsis is the end of the widest, as in broadcasting.
AxisOrder Equation::Spell(const std::string& term, int64_t rank, int64_t widest) const {
  AxisOrder labels;
  for (const char letter : term) {
    if (letter != '.') {
      labels.push_back(widest + static_cast<int64_t>(letters_.find(letter)));
      continue;
    }
    for (int64_t label = widest - rank; label < widest; ++label) labels.push_back(label);
  }
  return labels;
}

}  // namespace ortolan::cpu
