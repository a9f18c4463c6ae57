// Sequences and maps. What goes in or comes out is copied, so no release order matters.

#include <algorithm>

#include "capi/boundary.h"
#include "capi/values/value.h"

namespace ortolan::capi {
namespace {

// Callers see a map as ordered by key, with the first of any repeated keys.
template <typename Key, typename Read>
std::vector<int64_t> OrderOfKeys(int64_t count, Read read) {
  std::vector<std::pair<Key, int64_t>> entries;
  entries.reserve(count);
  for (int64_t index = 0; index < count; ++index) entries.emplace_back(read(index), index);
  if (!std::ranges::is_sorted(entries)) std::ranges::sort(entries);

  std::vector<int64_t> order;
  for (size_t index = 0; index < entries.size(); ++index) {
    if (index == 0 || entries[index].first != entries[index - 1].first)
      order.push_back(entries[index].second);
  }
  return order;
}

// Most comparisons of strings are settled by their first eight bytes, as one number.
std::pair<uint64_t, std::string_view> WithPrefix(std::string_view text) {
  uint64_t prefix = 0;
  for (size_t index = 0; index < sizeof(prefix); ++index) {
    prefix = prefix << 8 | (index < text.size() ? static_cast<uint8_t>(text[index]) : 0);
  }
  return {prefix, text};
}

std::vector<int64_t> OrderOfKeys(const Tensor& keys) {
  if (keys.type() == ElementType::kString) {
    return OrderOfKeys<std::pair<uint64_t, std::string_view>>(
        keys.size(), [&](int64_t index) { return WithPrefix(keys.data<Text>()[index].view()); });
  }
  const Tensor numbers = keys.ConvertedTo(kTypeOf<int64_t>);
  return OrderOfKeys<int64_t>(keys.size(),
                              [&](int64_t index) { return numbers.data<int64_t>()[index]; });
}

// The result borrows the characters of strings.
Tensor InOrder(const std::vector<int64_t>& order, const Tensor& list) {
  const size_t width = SizeOf(list.type());
  Tensor ordered(list.type(), {std::ssize(order)});
  for (size_t index = 0; index < order.size(); ++index) {
    std::memcpy(ordered.mutable_data<std::byte>() + index * width,
                list.data<std::byte>() + order[index] * width, width);
  }
  return ordered;
}

Value MakeMap(std::span<const OrtValue* const> parts) {
  if (parts.size() != 2) {
    Fail(ErrorCode::kFail, "a map is made of keys and values, and not of ", parts.size(), " parts");
  }
  const Tensor& keys = TensorOf(*Required(parts[0], "the tensor of keys"));
  const Tensor& values = TensorOf(*Required(parts[1], "the tensor of values"));
  const bool keys_fit = keys.type() == ElementType::kString || IsInteger(keys.type());
  if (!keys_fit || IsNarrow(keys.type()) || IsNarrow(values.type()) || keys.rank() > 1 ||
      values.rank() > 1 || keys.size() != values.size()) {
    Fail(ErrorCode::kFail, "a map takes a list of integers or strings and an equally long list of ",
         "values, and not ", keys, " and ", values);
  }
  const std::vector<int64_t> order = OrderOfKeys(keys);
  return Value::Map(InOrder(order, keys), InOrder(order, values));
}

bool SameType(const Value& a, const Value& b) {
  if (a.kind() != b.kind()) return false;
  if (a.is_tensor()) return a.tensor().type() == b.tensor().type();
  return a.kind() != Value::Kind::kMap ||
         (a.keys().type() == b.keys().type() && a.values().type() == b.values().type());
}

Value MakeSequence(std::span<const OrtValue* const> parts) {
  std::vector<Value> items;
  for (const OrtValue* part : parts) {
    const Value& item = Required(part, "an item of the sequence")->content;
    if (!item.is_tensor() && item.kind() != Value::Kind::kMap) {
      Fail(ErrorCode::kFail, "a sequence holds dense tensors or maps, and not ", item);
    }
    if (!items.empty() && !SameType(items[0], item)) {
      Fail(ErrorCode::kFail, "a sequence cannot hold both ", items[0], " and ", item);
    }
    items.push_back(item);
  }
  return Value::Sequence(std::move(items));
}

void CreateValue(const OrtValue* const* values, size_t count, ONNXType kind, OrtValue*& out) {
  const std::span<const OrtValue* const> parts = Array(values, count, "values");
  if (kind != ONNX_TYPE_MAP && kind != ONNX_TYPE_SEQUENCE) {
    Fail(ErrorCode::kFail, "CreateValue makes only sequences and maps");
  }
  out = new OrtValue{CopyValue(kind == ONNX_TYPE_MAP ? MakeMap(parts) : MakeSequence(parts))};
}

void GetValueCount(const OrtValue& value, size_t& count) {
  const Value::Kind kind = value.content.kind();
  if (kind != Value::Kind::kMap && kind != Value::Kind::kSequence) {
    Fail(ErrorCode::kFail, "expected a sequence or a map, and found ", value.content);
  }
  count = kind == Value::Kind::kMap ? 2 : value.content.items().size();
}

void GetValue(const OrtValue& value, int index, OrtAllocator& allocator, OrtValue*& out) {
  const Value& container = value.content;
  size_t count = 0;
  GetValueCount(value, count);
  if (index < 0 || index >= count) Fail(ErrorCode::kFail, container, " has no part ", index);

  const Value part = container.kind() == Value::Kind::kSequence
                         ? container.items()[index]
                         : InOrder(OrderOfKeys(container.keys()),
                                   index == 0 ? container.keys() : container.values());
  out = new OrtValue{CopyValue(part, allocator)};
}

}  // namespace

void ServeContainers(OrtApi& api) {
  ORTOLAN_SERVE(CreateValue);
  ORTOLAN_SERVE(GetValueCount);
  ORTOLAN_SERVE(GetValue);
}

}  // namespace ortolan::capi
