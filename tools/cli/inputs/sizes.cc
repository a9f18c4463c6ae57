#include "cli/inputs/sizes.h"

#include <algorithm>
#include <set>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "cli/data/summary.h"
#include "cli/support/failure.h"
#include "cli/support/text.h"

namespace ortolan::cli {
namespace {

Shape ParseSizes(std::string_view text) {
  Shape sizes;
  for (const auto size : absl::StrSplit(text, absl::ByAnyChar("[],x"), absl::SkipWhitespace())) {
    if (!absl::SimpleAtoi(size, &sizes.emplace_back()) || sizes.back() < 0) {
      Fail(Exit::kUsage, Quote(size), " is not a size");
    }
  }
  return sizes;
}

std::set<std::string> DimensionNames(const std::vector<Port>& inputs) {
  std::set<std::string> names;
  for (const Port& input : inputs) {
    for (const std::string& name : Innermost(input.type).dimension_names) names.insert(name);
  }
  names.erase("");
  return names;
}

}  // namespace

Sizes::Sizes(const std::vector<Port>& inputs, const std::vector<std::string>& choices) {
  for (const std::string& choice : choices) {
    InContext("--shape " + choice, [&] { Choose(inputs, choice); });
  }
}

void Sizes::Choose(const std::vector<Port>& inputs, const std::string& choice) {
  const size_t equals = choice.rfind('=');
  const bool is_named = equals != std::string::npos;
  const std::string name = is_named ? choice.substr(0, equals) : "";
  const Shape sizes = ParseSizes(is_named ? choice.substr(equals + 1) : choice);

  const std::set<std::string> dimension_names = DimensionNames(inputs);
  if (dimension_names.contains(name) && sizes.size() == 1) {
    dimensions_[name] = sizes[0];
    return;
  }

  const auto input = name.empty() ? inputs.begin() : std::ranges::find(inputs, name, &Port::name);
  if (input == inputs.end()) {
    std::vector<std::string> known;
    for (const Port& port : inputs)
      known.push_back(Printable(port.name) + " " + FormatType(port.type));
    Fail(Exit::kUsage, "expected one size for a free dimension, or a shape for an input; ",
         "the inputs are ", absl::StrJoin(known, ", "));
  }

  // The C API gives no dimensions for a tensor of unknown rank.
  const Type& type = Innermost(input->type);
  if (!type.shape.empty() && !Fits(sizes, type.shape)) {
    Fail(Exit::kUsage, "input ", Quote(input->name), " is ", FormatType(input->type));
  }
  shapes_[input->name] = sizes;
  Learn(type, sizes);
}

void Sizes::Learn(const Type& type, const Shape& shape) {
  for (size_t axis = 0; axis < shape.size() && shape.size() == type.shape.size(); ++axis) {
    const std::string& name = type.dimension_names[axis];
    if (!name.empty()) dimensions_.emplace(name, shape[axis]);
  }
}

Shape Sizes::ShapeOf(const Port& input) const {
  if (shapes_.contains(input.name)) return shapes_.at(input.name);

  const Type& type = Innermost(input.type);
  Shape shape = type.shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const auto known = dimensions_.find(type.dimension_names[axis]);
    if (shape[axis] < 0 && known != dimensions_.end()) shape[axis] = known->second;
  }
  return shape;
}

const Type& Innermost(const Type& type) {
  const bool wraps = type.kind == ONNX_TYPE_SEQUENCE || type.kind == ONNX_TYPE_OPTIONAL;
  return wraps && !type.contained.empty() ? Innermost(type.contained[0]) : type;
}

bool Fits(const Shape& shape, const Shape& wanted) {
  return std::ranges::equal(shape, wanted,
                            [](int64_t size, int64_t fixed) { return fixed < 0 || size == fixed; });
}

}  // namespace ortolan::cli
