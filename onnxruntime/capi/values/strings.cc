// Writing and reading the elements of string tensors.

#include "capi/boundary.h"
#include "capi/values/value.h"

namespace ortolan::capi {
namespace {

std::span<const Text> Texts(const OrtValue& value) {
  const Tensor& tensor = value.sparse ? value.sparse->values : TensorOf(value);
  if (tensor.type() != ElementType::kString) {
    Fail("expected a tensor of strings, and found ", tensor);
  }
  return tensor.elements<Text>();
}

template <typename T>
T& Element(std::span<T> elements, size_t index) {
  if (index >= elements.size()) {
    Fail("a tensor of ", elements.size(), " strings has no index ", index);
  }
  return elements[index];
}

void FillStringTensor(OrtValue& value, const char* const* texts, size_t count) {
  const std::span<std::string> strings = MutableStrings(value);
  if (count != strings.size()) Fail("a tensor ", value.content, " was given ", count, " strings");

  size_t index = 0;
  for (const char* text : Array(texts, count, "strings")) {
    strings[index++] = Required(text, "a string");
  }
}

void FillStringTensorElement(OrtValue& value, std::string_view text, size_t index) {
  Element(MutableStrings(value), index) = text;
}

void GetResizedStringTensorElementBuffer(OrtValue& value, size_t index, size_t length, char*& out) {
  std::string& element = Element(MutableStrings(value), index);
  element.resize(length);
  out = element.data();
}

void GetStringTensorDataLength(const OrtValue& value, size_t& length) {
  length = 0;
  for (const Text text : Texts(value)) length += text.view().size();
}

void GetStringTensorContent(const OrtValue& value, void* buffer, size_t capacity, size_t* offsets,
                            size_t count) {
  const std::span<const Text> texts = Texts(value);
  size_t length = 0;
  GetStringTensorDataLength(value, length);
  if (count != texts.size()) {
    Fail(ErrorCode::kFail, "there are ", texts.size(), " strings, and room for ", count,
         " offsets");
  }
  if (capacity < length) {
    Fail(ErrorCode::kFail, "the strings take ", length, " bytes, and the buffer has ", capacity);
  }

  char* const characters = Array(static_cast<char*>(buffer), length, "characters").data();
  const Text* text = texts.data();
  size_t end = 0;
  for (size_t& offset : Array(offsets, count, "offsets")) {
    offset = end;
    end += text++->view().copy(characters + end, length);
  }
}

void GetStringTensorElementLength(const OrtValue& value, size_t index, size_t& length) {
  length = Element(Texts(value), index).view().size();
}

void GetStringTensorElement(const OrtValue& value, size_t capacity, size_t index, void* buffer) {
  const std::string_view text = Element(Texts(value), index).view();
  if (capacity < text.size()) {
    Fail(ErrorCode::kFail, "the string takes ", text.size(), " bytes, and the buffer has ",
         capacity);
  }
  text.copy(Array(static_cast<char*>(buffer), text.size(), "characters").data(), text.size());
}

}  // namespace

void ServeStrings(OrtApi& api) {
  ORTOLAN_SERVE(FillStringTensor);
  ORTOLAN_SERVE(FillStringTensorElement);
  ORTOLAN_SERVE(GetResizedStringTensorElementBuffer);
  ORTOLAN_SERVE(GetStringTensorDataLength);
  ORTOLAN_SERVE(GetStringTensorContent);
  ORTOLAN_SERVE(GetStringTensorElementLength);
  ORTOLAN_SERVE(GetStringTensorElement);
}

}  // namespace ortolan::capi
