#include "cli/data/summary.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "cli/support/text.h"

namespace ortolan::cli {
namespace {

constexpr size_t kShownInFull = 12;
constexpr size_t kShownOfMany = 6;

std::string ShortText(const Array& array, size_t index) {
  if (array.element().is_floating()) return absl::StrFormat("%.5g", array.Number(index));
  return Abbreviate(array.Text(index), 60);
}

// Joins the texts of `count` things, or of the first few if they are many.
template <typename TextOf>
std::string JoinFirst(size_t count, size_t few, const char* separator, TextOf text_of) {
  std::vector<std::string> texts;
  for (size_t i = 0; i < (count <= 2 * few ? count : few); ++i) texts.push_back(text_of(i));
  if (texts.size() < count) texts.emplace_back("...");
  return absl::StrJoin(texts, separator);
}

std::string Statistics(const Array& array) {
  double lowest = INFINITY;
  double highest = -INFINITY;
  double sum = 0;
  size_t nans = 0;
  for (size_t i = 0; i < array.size(); ++i) {
    const double value = array.Number(i);
    nans += std::isnan(value);
    lowest = std::fmin(lowest, value);
    highest = std::fmax(highest, value);
    sum += std::isnan(value) ? 0 : value;
  }

  if (nans == array.size()) return "all NaN";
  return absl::StrFormat("min %.5g, max %.5g, mean %.5g%s", lowest, highest,
                         sum / static_cast<double>(array.size() - nans),
                         nans > 0 ? ", " + Plural(nans, "NaN") : "");
}

Json ScalarToJson(const Array& array, size_t index) {
  switch (array.element().family) {
    case Family::kText:
      return array.strings()[index];
    case Family::kBoolean:
      return array.Bits(index) != 0;
    case Family::kSigned:
      return static_cast<int64_t>(array.Bits(index));
    case Family::kUnsigned:
      return array.Bits(index);
    default:
      // Through text, so that the float32 nearest to 0.1 is written as 0.1.
      return std::strtod(array.Text(index).c_str(), nullptr);
  }
}

// The part of a tensor below `axis`, which starts at the scalar `next` and advances it.
Json Nest(const Array& array, size_t axis, size_t& next) {
  const bool at_element = axis == array.shape().size();
  if (at_element && array.element().scalars() == 1) return ScalarToJson(array, next++);

  Json list = Json::List();
  for (int64_t i = 0; i < (at_element ? 2 : array.shape()[axis]); ++i) {
    list.Append(at_element ? ScalarToJson(array, next++) : Nest(array, axis + 1, next));
  }
  return list;
}

void ApplySoftmax(std::vector<Choice>& row) {
  const double highest = std::ranges::max(row, {}, &Choice::score).score;
  double sum = 0;
  for (Choice& choice : row) sum += choice.score = std::exp(choice.score - highest);
  for (Choice& choice : row) choice.score /= sum;
}

}  // namespace

std::string FormatType(const Type& type) {
  const std::string inner = type.contained.empty() ? "?" : FormatType(type.contained[0]);
  if (type.kind == ONNX_TYPE_SEQUENCE) return absl::StrCat("sequence<", inner, ">");
  if (type.kind == ONNX_TYPE_OPTIONAL) return absl::StrCat("optional<", inner, ">");
  if (type.element_type == ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED) return "?";

  const std::string_view element = ElementOf(type.element_type).name;
  if (type.kind == ONNX_TYPE_MAP) return absl::StrCat("map<", element, ",", inner, ">");

  std::vector<std::string> dimensions;
  for (size_t axis = 0; axis < type.shape.size(); ++axis) {
    const std::string& name = type.dimension_names[axis];
    const int64_t size = type.shape[axis];
    dimensions.push_back(size >= 0 ? absl::StrCat(size) : name.empty() ? "?" : Printable(name));
  }
  return absl::StrCat(element, "[", absl::StrJoin(dimensions, ","), "]");
}

std::string Summarize(const Datum& datum) {
  const std::vector<Datum>& items = datum.items;
  if (datum.kind == Datum::Kind::kSequence) {
    return JoinFirst(items.size(), 2, "\n",
                     [&](size_t i) { return absl::StrCat(i, ": ", Summarize(items[i])); });
  }
  if (datum.kind == Datum::Kind::kMap) {
    return JoinFirst(items[0].tensor.size(), kShownOfMany, ", ", [&](size_t i) {
      return absl::StrCat(ShortText(items[0].tensor, i), " = ", ShortText(items[1].tensor, i));
    });
  }

  const Array& array = datum.tensor;
  std::string text =
      JoinFirst(array.size(), kShownOfMany, " ", [&](size_t i) { return ShortText(array, i); });
  if (array.size() > kShownInFull && array.type() != kString) {
    absl::StrAppend(&text, "  (", Statistics(array), ")");
  }
  return text;
}

Json ToJson(const Datum& datum) {
  if (datum.kind == Datum::Kind::kNothing) return {};
  if (datum.kind == Datum::Kind::kTensor) {
    size_t next = 0;
    return Nest(datum.tensor, 0, next);
  }

  if (datum.kind == Datum::Kind::kSequence) {
    Json list = Json::List();
    for (const Datum& item : datum.items) list.Append(ToJson(item));
    return list;
  }

  const Array& keys = datum.items[0].tensor;
  Json object = Json::Object();
  for (size_t i = 0; i < keys.size(); ++i) {
    object.Set(keys.type() == kString ? keys.strings()[i] : keys.Text(i),
               ScalarToJson(datum.items[1].tensor, i));
  }
  return object;
}

size_t CountClasses(const Datum& datum) {
  const Array& array = datum.tensor;
  const bool holds_scores = array.element().family == Family::kReal || array.element().bits == 8;
  if (datum.kind != Datum::Kind::kTensor || !holds_scores || array.size() == 0) return 0;

  const Shape& shape = array.shape();
  const auto axis = std::find_if(shape.rbegin(), shape.rend(), [](int64_t n) { return n > 1; });
  return axis == shape.rend() ? 0 : *axis;
}

std::vector<std::vector<Choice>> TopChoices(const Array& scores, size_t count, bool softmax) {
  const size_t classes = CountClasses(scores);
  const auto rank = [](const Choice& choice) {
    return std::isnan(choice.score) ? INFINITY : -choice.score;
  };

  std::vector<std::vector<Choice>> rows;
  for (size_t begin = 0; begin < scores.size(); begin += classes) {
    std::vector<Choice> row;
    for (size_t i = 0; i < classes; ++i) row.push_back({i, scores.Number(begin + i)});
    if (softmax) ApplySoftmax(row);

    std::ranges::stable_sort(row, {}, rank);
    rows.emplace_back(row.begin(), row.begin() + std::min(count, classes));
  }
  return rows;
}

}  // namespace ortolan::cli
