#include "cli/formats/proto_value.h"

#include "cli/formats/proto_message.h"
#include "cli/support/failure.h"
#include "cli/support/text.h"

namespace ortolan::cli {
namespace {

// Field numbers, from onnx.proto and onnx-data.proto.
enum TensorField {
  kDimensions = 1,
  kDataType = 2,
  kFloatData = 4,
  kInt32Data = 5,
  kStringData = 6,
  kInt64Data = 7,
  kTensorName = 8,
  kRawData = 9,
  kDoubleData = 10,
  kUint64Data = 11,
  kExternalData = 13,
};
enum MapField { kKeyType = 2, kIntegerKeys = 3, kStringKeys = 4, kMapValues = 5 };

// SequenceProto and OptionalProto number their fields alike, and MapProto its name.
enum ContainerField {
  kName = 1,
  kTensors = 3,
  kSparse = 4,
  kSequences = 5,
  kMaps = 6,
  kOptionals = 7
};

constexpr int kDeepestValue = 32;

Datum ReadValue(const Message& message, ONNXType kind, int depth);

// The varint fields hold one element in each entry, or one byte of elements narrower than that.
std::string NarrowEntries(const std::vector<int64_t>& entries, const Element& element) {
  const size_t width = (element.bits + 7) / 8;
  std::string bytes;
  for (const int64_t& entry : entries) bytes.append(reinterpret_cast<const char*>(&entry), width);
  return bytes;
}

Array StringArray(std::vector<std::string> strings, const Shape& shape) {
  if (strings.size() != CountElements(shape)) {
    Fail(Exit::kFile, "string", FormatShape(shape), " comes with ",
         Plural(strings.size(), "string"));
  }
  Array array(kString, shape);
  array.strings() = std::move(strings);
  return array;
}

Array ReadTensor(const Message& tensor) {
  if (!tensor.Has(kDataType)) Fail(Exit::kFile, "it is not an ONNX tensor: it has no element type");
  if (tensor.Has(kExternalData)) Fail(Exit::kFile, "the tensor's data is in another file");

  const Element& element = ElementOfOnnxNumber(tensor.Integer(kDataType));
  const Shape shape = tensor.Integers(kDimensions);
  if (element.type == kString) return StringArray(tensor.Strings(kStringData), shape);
  if (tensor.Has(kRawData)) return {element.type, shape, tensor.Bytes(kRawData)};

  std::string bytes = tensor.Concatenated(kFloatData) + tensor.Concatenated(kDoubleData);
  for (const TensorField field : {kInt32Data, kInt64Data, kUint64Data}) {
    bytes += NarrowEntries(tensor.Integers(field), element);
  }
  return {element.type, shape, bytes};
}

std::vector<Datum> ReadItems(const Message& container, int depth) {
  if (container.Has(kSparse)) Fail(Exit::kFile, "sparse tensors cannot be read from a file");

  constexpr std::pair<ContainerField, ONNXType> kKinds[] = {{kTensors, ONNX_TYPE_TENSOR},
                                                            {kSequences, ONNX_TYPE_SEQUENCE},
                                                            {kMaps, ONNX_TYPE_MAP},
                                                            {kOptionals, ONNX_TYPE_OPTIONAL}};
  std::vector<Datum> items;
  for (const auto& [field, kind] : kKinds) {
    for (const Message& item : container.Children(field)) {
      items.push_back(ReadValue(item, kind, depth + 1));
    }
  }
  return items;
}

Array ReadKeys(const Message& map) {
  const Element& element = ElementOfOnnxNumber(map.Integer(kKeyType));
  if (element.type == kString) {
    const std::vector<std::string> keys = map.Strings(kStringKeys);
    return StringArray(keys, {std::ssize(keys)});
  }
  const std::vector<int64_t> keys = map.Integers(kIntegerKeys);
  return {element.type, {std::ssize(keys)}, NarrowEntries(keys, element)};
}

// The file has a tensor for each value, and the C API wants one tensor of them all.
Datum ReadMap(const Message& map, int depth) {
  const Array keys = ReadKeys(map);
  const std::vector<Datum> items = ReadItems(map.Child(kMapValues), depth);
  if (items.size() != keys.size()) {
    Fail(Exit::kFile, "a map has ", Plural(keys.size(), "key"), " and ",
         Plural(items.size(), "value"));
  }

  Array values(items.empty() ? kFloat32 : items[0].tensor.type(), keys.shape());
  for (size_t i = 0; i < items.size(); ++i) {
    const Array& item = items[i].tensor;
    if (item.size() != 1 || item.type() != values.type()) {
      Fail(Exit::kFile, "a map's values must be scalars of one type, found ", items[i].Signature());
    }
    if (item.type() == kString) {
      values.strings()[i] = item.strings()[0];
    } else {
      values.SetBits(i, item.Bits(0));
    }
  }
  return {Datum::Kind::kMap, {keys, values}};
}

Datum ReadValue(const Message& message, ONNXType kind, int depth) {
  if (depth > kDeepestValue) Fail(Exit::kFile, "values nest over ", kDeepestValue, " deep");
  if (kind == ONNX_TYPE_MAP) return ReadMap(message, depth);
  if (kind == ONNX_TYPE_SEQUENCE) return {Datum::Kind::kSequence, ReadItems(message, depth)};
  if (kind != ONNX_TYPE_OPTIONAL) return ReadTensor(message);

  std::vector<Datum> items = ReadItems(message, depth);
  return items.empty() ? Datum(Datum::Kind::kNothing) : std::move(items[0]);
}

}  // namespace

NamedDatum ReadProtoValue(std::string_view bytes, ONNXType kind) {
  const Message message(bytes);
  const bool is_container =
      kind == ONNX_TYPE_SEQUENCE || kind == ONNX_TYPE_MAP || kind == ONNX_TYPE_OPTIONAL;
  return {is_container ? message.String(kName) : message.String(kTensorName),
          ReadValue(message, kind, 0)};
}

}  // namespace ortolan::cli
