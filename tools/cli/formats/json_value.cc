#include "cli/formats/json_value.h"

#include "cli/support/failure.h"
#include "cli/support/text.h"

namespace ortolan::cli {
namespace {

Shape ShapeOf(const Json& json) {
  if (json.kind() != Json::Kind::kList) return {};

  const std::vector<Json> items = json.items();
  Shape shape = items.empty() ? Shape{} : ShapeOf(items[0]);
  shape.insert(shape.begin(), std::ssize(items));
  return shape;
}

// Lists the scalars in row-major order, and checks that the lists around them form `shape`.
void Flatten(const Json& json, const Shape& shape, Shape& place, std::vector<Json>& scalars) {
  const bool is_list = json.kind() == Json::Kind::kList;
  const std::vector<Json> items = is_list ? json.items() : std::vector<Json>();
  const bool at_scalar = place.size() == shape.size();
  if (is_list == at_scalar || (is_list && std::ssize(items) != shape[place.size()])) {
    Fail(Exit::kFile, "the lists are ragged: the entry at ", FormatShape(place),
         " does not fit the shape ", FormatShape(shape), " of the first ones");
  }

  if (at_scalar) scalars.push_back(json);
  place.push_back(0);
  for (const Json& item : items) {
    Flatten(item, shape, place, scalars);
    ++place.back();
  }
  place.pop_back();
}

Array ToArray(const std::vector<Json>& scalars, ElementType type, const Shape& shape) {
  Array array(type, shape);
  if (array.size() != scalars.size()) Fail(Exit::kFile, "complex numbers need a .npy or .pb file");

  for (size_t i = 0; i < scalars.size(); ++i) {
    const bool is_text = type == kString || scalars[i].kind() == Json::Kind::kText;
    array.SetText(i, is_text ? scalars[i].string() : scalars[i].Dump());
  }
  return array;
}

Datum ReadMap(const Json& json, const Type& type) {
  std::vector<Json> keys;
  std::vector<Json> values;
  for (const auto& [key, value] : json.members()) {
    keys.emplace_back(key);
    values.push_back(value);
  }

  const Shape shape = {std::ssize(keys)};
  return {Datum::Kind::kMap,
          {ToArray(keys, type.element_type, shape),
           ToArray(values, type.contained.at(0).element_type, shape)}};
}

}  // namespace

Datum ReadJsonValue(const Json& json, const Type& type) {
  if (type.kind == ONNX_TYPE_MAP) return ReadMap(json, type);
  if (type.kind == ONNX_TYPE_OPTIONAL) {
    if (json.kind() == Json::Kind::kNull) return Datum::Kind::kNothing;
    return ReadJsonValue(json, type.contained.at(0));
  }

  if (type.kind == ONNX_TYPE_SEQUENCE) {
    Datum sequence(Datum::Kind::kSequence);
    for (const Json& item : json.items()) {
      sequence.items.push_back(ReadJsonValue(item, type.contained.at(0)));
    }
    return sequence;
  }

  const Shape shape = ShapeOf(json);
  Shape place;
  std::vector<Json> scalars;
  Flatten(json, shape, place, scalars);
  return ToArray(scalars, type.element_type, shape);
}

}  // namespace ortolan::cli
