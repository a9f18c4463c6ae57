// What a custom operator can ask about its node.

#include "base/memory/block.h"
#include "capi/boundary.h"
#include "capi/custom_ops/kernel.h"

namespace ortolan::capi {
namespace {

using Info = OrtKernelInfo;
using OperandList = std::vector<Info::Operand> Info::*;

Tensor Owned(const Tensor& tensor) {
  return tensor.storage() && !tensor.storage()->is_borrowed() ? tensor : tensor.Clone();
}

std::vector<Info::Operand> ListOperands(const std::vector<Edge*>& edges) {
  std::vector<Info::Operand> operands(edges.size());
  for (size_t index = 0; index < edges.size(); ++index) {
    const Edge* edge = edges[index];
    if (!edge) continue;
    operands[index] = {edge->name, edge->type};
    if (edge->constant) operands[index].constant.content = ToCaller(Owned(edge->constant));
  }
  return operands;
}

template <typename T>
const T& Content(const OrtOpAttr& attribute) {
  const T* content = std::get_if<T>(&attribute.content);
  if (!content) Fail(ErrorCode::kFail, "attribute ", Quoted(attribute.name), " has another type");
  return *content;
}

template <typename T>
void GetNumber(const Info& info, std::string_view name, T& out) {
  out = Content<T>(info.Attribute(name));
}

template <typename List>
void GetNumbers(const Info& info, std::string_view name, void* buffer, size_t& size) {
  const List& list = Content<List>(info.Attribute(name));
  FillBuffer(list.data(), list.size(), sizeof(list[0]), buffer, size);
}

void KernelInfoGetAttribute_string(const Info& info, std::string_view name, char* buffer,
                                   size_t& size) {
  FillBuffer(Content<std::string>(info.Attribute(name)), buffer, size);
}

void KernelInfoGetAttributeArray_string(const Info& info, std::string_view name,
                                        OrtAllocator* allocator, char*** out, size_t& size) {
  const auto& strings = Content<std::vector<std::string>>(info.Attribute(name));
  size = strings.size();
  if (out) *out = CopyStrings(strings, *Required(allocator, "the allocator"));
}

void KernelInfoGetAttribute_tensor(const Info& info, std::string_view name, OrtAllocator& allocator,
                                   OrtValue*& out) {
  out = new OrtValue{CopyValue(ToCaller(Content<Tensor>(info.Attribute(name))), allocator)};
}

void OpAttr_GetTensorAttributeAsOrtValue(const OrtOpAttr& attribute, OrtValue*& out) {
  out = new OrtValue{CopyValue(ToCaller(Content<Tensor>(attribute)))};
}

void OpAttr_GetName(const OrtOpAttr& attribute, const char*& out) { out = attribute.name.c_str(); }

void OpAttr_GetType(const OrtOpAttr& attribute, OrtOpAttrType& out) {
  // In the order of Attribute::Content.
  constexpr OrtOpAttrType kTypes[] = {
      ORT_OP_ATTR_INT,     ORT_OP_ATTR_FLOAT, ORT_OP_ATTR_STRING,
      ORT_OP_ATTR_TENSOR,  ORT_OP_ATTR_INTS,  ORT_OP_ATTR_FLOATS,
      ORT_OP_ATTR_STRINGS, ORT_OP_ATTR_GRAPH, ORT_OP_ATTR_UNDEFINED};
  static_assert(std::size(kTypes) == std::variant_size_v<Attribute::Content>);
  out = kTypes[attribute.content.index()];
}

template <typename T>
std::string BytesOf(const T* items, size_t count = 1) {
  return {reinterpret_cast<const char*>(items), count * sizeof(T)};
}

// One string has no terminator, and each in a list has one.
std::string RawContent(const OrtOpAttr& attribute, OrtOpAttrType type) {
  if (type == ORT_OP_ATTR_INT) return BytesOf(&Content<int64_t>(attribute));
  if (type == ORT_OP_ATTR_FLOAT) return BytesOf(&Content<float>(attribute));
  if (type == ORT_OP_ATTR_STRING) return Content<std::string>(attribute);
  if (type == ORT_OP_ATTR_INTS) {
    const auto& list = Content<Extents>(attribute);
    return BytesOf(list.data(), list.size());
  }
  if (type == ORT_OP_ATTR_FLOATS) {
    const auto& list = Content<std::vector<float>>(attribute);
    return BytesOf(list.data(), list.size());
  }
  if (type != ORT_OP_ATTR_STRINGS) Fail("ReadOpAttr reads only numbers, strings and their lists");

  std::string bytes;
  for (const std::string& text : Content<std::vector<std::string>>(attribute)) bytes += text + '\0';
  return bytes;
}

void ReadOpAttr(const OrtOpAttr& attribute, OrtOpAttrType type, void* buffer, size_t capacity,
                size_t& size) {
  const std::string bytes = RawContent(attribute, type);
  size = buffer ? capacity : 0;
  char nowhere = 0;  // Here a null buffer is too small, and not a question about the size.
  FillBuffer(bytes.data(), bytes.size(), 1, buffer ? buffer : &nowhere, size);
}

template <typename T>
T& At(std::span<T> operands, size_t index) {
  if (index >= operands.size()) Fail("the node has no operand ", index, ", only ", operands.size());
  return operands[index];
}

template <OperandList kList>
void CountOperands(const Info& info, size_t& out) {
  out = (info.*kList).size();
}

template <OperandList kList>
void NameOperand(const Info& info, size_t index, char* buffer, size_t& size) {
  FillBuffer(At(std::span(info.*kList), index).name, buffer, size);
}

template <OperandList kList>
void DescribeOperand(const Info& info, size_t index, OrtTypeInfo*& out) {
  const ValueType& type = At(std::span(info.*kList), index).type;
  if (!type.is_defined()) Fail(ErrorCode::kInvalidGraph, "the node leaves out operand ", index);
  out = new OrtTypeInfo(Describe(type));
}

void KernelInfoGetConstantInput_tensor(const Info& info, size_t index, int& is_constant,
                                       const OrtValue*& out) {
  is_constant = index < info.inputs.size() && info.inputs[index].constant.content.is_tensor();
  out = is_constant ? &info.inputs[index].constant : nullptr;
}

template <std::string Info::* kField>
void GetText(const Info& info, char* buffer, size_t& size) {
  FillBuffer(info.*kField, buffer, size);
}

void KernelInfo_GetOperatorSinceVersion(const Info& info, int& out) { out = info.since_version; }

void KernelInfo_GetLogger(const Info& info, const OrtLogger*& out) { out = &info.host->logger; }

void KernelInfo_GetConfigEntries(const Info& info, OrtKeyValuePairs*& out) {
  out = new OrtKeyValuePairs(info.host->config);
}

void KernelInfoGetAllocator(const Info&, OrtMemType, OrtAllocator*& out) {
  out = &DefaultAllocator();
}

void CopyKernelInfo(const Info& info, Info*& out) { out = new Info(info); }

void ShapeInferContext_GetInputCount(const OrtShapeInferContext& context, size_t& out) {
  out = context.inputs.size();
}

// The caller only borrows the result, though its type says otherwise.
void ShapeInferContext_GetInputTypeShape(const OrtShapeInferContext& context, size_t index,
                                         OrtTensorTypeAndShapeInfo*& out) {
  out = const_cast<OrtTensorTypeAndShapeInfo*>(&At(std::span(context.inputs), index));
}

void ShapeInferContext_GetAttribute(const OrtShapeInferContext& context, std::string_view name,
                                    const OrtOpAttr*& out) {
  out = &context.info.Attribute(name);
}

void ShapeInferContext_SetOutputTypeShape(const OrtShapeInferContext& context, size_t index,
                                          const OrtTensorTypeAndShapeInfo& info) {
  At(std::span(context.outputs), index) = info;
}

}  // namespace

void ServeKernelInfo(OrtApi& api) {
  ORTOLAN_SERVE_WITH(KernelInfoGetAttribute_float, GetNumber<float>);
  ORTOLAN_SERVE_WITH(KernelInfoGetAttribute_int64, GetNumber<int64_t>);
  ORTOLAN_SERVE(KernelInfoGetAttribute_string);
  ORTOLAN_SERVE(KernelInfoGetAttribute_tensor);
  ORTOLAN_SERVE_WITH(KernelInfoGetAttributeArray_float, GetNumbers<std::vector<float>>);
  ORTOLAN_SERVE_WITH(KernelInfoGetAttributeArray_int64, GetNumbers<Extents>);
  ORTOLAN_SERVE(KernelInfoGetAttributeArray_string);
  ORTOLAN_SERVE(OpAttr_GetName);
  ORTOLAN_SERVE(OpAttr_GetType);
  ORTOLAN_SERVE(OpAttr_GetTensorAttributeAsOrtValue);
  ORTOLAN_SERVE(ReadOpAttr);

  ORTOLAN_SERVE_WITH(KernelInfo_GetInputCount, CountOperands<&Info::inputs>);
  ORTOLAN_SERVE_WITH(KernelInfo_GetInputName, NameOperand<&Info::inputs>);
  ORTOLAN_SERVE_WITH(KernelInfo_GetInputTypeInfo, DescribeOperand<&Info::inputs>);
  ORTOLAN_SERVE_WITH(KernelInfo_GetOutputCount, CountOperands<&Info::outputs>);
  ORTOLAN_SERVE_WITH(KernelInfo_GetOutputName, NameOperand<&Info::outputs>);
  ORTOLAN_SERVE_WITH(KernelInfo_GetOutputTypeInfo, DescribeOperand<&Info::outputs>);
  ORTOLAN_SERVE(KernelInfoGetConstantInput_tensor);

  ORTOLAN_SERVE_WITH(KernelInfo_GetNodeName, GetText<&Info::name>);
  ORTOLAN_SERVE_WITH(KernelInfo_GetOperatorDomain, GetText<&Info::domain>);
  ORTOLAN_SERVE_WITH(KernelInfo_GetOperatorType, GetText<&Info::op>);
  ORTOLAN_SERVE(KernelInfo_GetOperatorSinceVersion);
  ORTOLAN_SERVE(KernelInfo_GetLogger);
  ORTOLAN_SERVE(KernelInfo_GetConfigEntries);
  ORTOLAN_SERVE(KernelInfoGetAllocator);
  ORTOLAN_SERVE(CopyKernelInfo);
  ORTOLAN_SERVE_WITH(ReleaseKernelInfo, Release<Info>);

  ORTOLAN_SERVE(ShapeInferContext_GetInputCount);
  ORTOLAN_SERVE(ShapeInferContext_GetInputTypeShape);
  ORTOLAN_SERVE(ShapeInferContext_GetAttribute);
  ORTOLAN_SERVE(ShapeInferContext_SetOutputTypeShape);
}

}  // namespace ortolan::capi

OrtKernelInfo::OrtKernelInfo(const ortolan::Node& node,
                             std::shared_ptr<const ortolan::capi::KernelHost> session)
    : host(std::move(session)),
      name(node.name),
      inputs(ortolan::capi::ListOperands(node.inputs())),
      outputs(ortolan::capi::ListOperands(node.outputs())) {
  for (ortolan::Attribute attribute : node.attribute_list()) {
    auto* tensor = std::get_if<ortolan::Tensor>(&attribute.content);
    if (tensor) *tensor = ortolan::capi::Owned(*tensor);
    attributes.push_back({std::move(attribute)});
  }
}

const OrtOpAttr& OrtKernelInfo::Attribute(std::string_view attribute_name) const {
  for (const OrtOpAttr& attribute : attributes) {
    if (attribute.name == attribute_name) return attribute;
  }
  Fail(ortolan::ErrorCode::kFail, "the node has no attribute ", ortolan::Quoted(attribute_name));
}
