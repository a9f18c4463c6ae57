#include "base/tensor.h"

#include <algorithm>
#include <array>

#include "base/copy/convert.h"
#include "base/error.h"
#include "base/memory/block.h"

namespace ortolan {
namespace {

template <typename T>
T ReadElement(const Tensor& tensor, int64_t index) {
  if (index < 0 || index >= tensor.size()) Fail("a tensor ", tensor, " has no element ", index);

  const size_t width = SizeOf(tensor.type());
  alignas(16) std::array<std::byte, 16> element{};
  std::memcpy(element.data(), tensor.data<std::byte>() + index * width, width);

  T result{};
  FindConverter(tensor.type(), kTypeOf<T>)(element.data(), &result, 1);
  return result;
}

}  // namespace

Tensor::Tensor(ElementType type, Extents shape) : type_(type), shape_(std::move(shape)) {
  const size_t byte_count = ByteSize(type_, shape_);
  Block block = Allocate(byte_count);
  data_ = block.data;
  storage_ = std::move(block.storage);
  if (type == ElementType::kString) std::memset(data_, 0, byte_count);
}

double Tensor::Number(int64_t index) const { return ReadElement<double>(*this, index); }

int64_t Tensor::Integer(int64_t index) const { return ReadElement<int64_t>(*this, index); }

void Tensor::SetText(int64_t index, std::string_view characters) const {
  mutable_data<Text>()[index] = storage_->texts.Add(characters);
}

Tensor Tensor::Reshaped(Extents shape) const {
  if (ByteSize(type_, shape) != bytes()) Fail("a tensor ", *this, " cannot take the shape ", shape);
  return {type_, std::move(shape), data_, storage_};
}

Tensor Tensor::Clone() const {
  Tensor copy(type_, shape_);
  if (type_ == ElementType::kString) {
    int64_t index = 0;
    for (const Text text : elements<Text>()) copy.SetText(index++, text.view());
  } else if (size() > 0) {
    std::memcpy(copy.data_, data_, bytes());
  }
  return copy;
}

Tensor Tensor::Aligned() const {
  return reinterpret_cast<uintptr_t>(data_) % SizeOf(type_) == 0 ? *this : Clone();
}

Tensor Tensor::ConvertedTo(ElementType type) const {
  if (type == type_) return Aligned();

  Tensor result(type, shape_);
  FindConverter(type_, type)(Aligned().data_, result.data_, size());
  return result;
}

bool Identical(const Tensor& a, const Tensor& b) {
  if (a.type() != b.type() || a.shape() != b.shape()) return false;
  if (!a || a.size() == 0 || a.data() == b.data()) return true;
  if (a.type() != ElementType::kString) return std::memcmp(a.data(), b.data(), a.bytes()) == 0;
  return std::equal(a.data<Text>(), a.data<Text>() + a.size(), b.data<Text>());
}

std::string ToString(const Tensor& tensor) { return Message(tensor.type(), tensor.shape()); }

}  // namespace ortolan
