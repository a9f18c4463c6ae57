#include <stdexcept>

#include "base/copy/convert.h"
#include "base/message.h"
#include "onnx/defs/parser.h"
#include "support/harness.h"

namespace ortolan::test {
namespace {

void WriteTensor(const std::string& name, const Tensor& tensor, onnx::TensorProto& proto) {
  proto.set_name(name);
  proto.set_data_type(static_cast<int>(tensor.type()));
  for (const int64_t size : tensor.shape()) proto.add_dims(size);

  if (tensor.type() == kString) {
    for (const Text text : tensor.elements<Text>()) proto.add_string_data(ToString(text));
  } else if (BitsOf(tensor.type()) < 8) {
    std::string packed(PackedByteSize(tensor.type(), tensor.size()), '\0');
    PackElements(tensor.type(), tensor.data(), packed.data(), tensor.size());
    proto.set_raw_data(packed);
  } else {
    proto.set_raw_data(tensor.data(), tensor.bytes());
  }
}

}  // namespace

std::string Serialize(const std::string& text, const ModelSetup& setup) {
  const std::string header =
      Message(R"(<ir_version: 10, opset_import: ["" : )", setup.opset,
              R"(, "ai.onnx.ml" : 5, "com.microsoft" : 1, "ortolan" : 1, "ai.onnx.preview" : 1,)",
              R"( "ai.onnx.preview.training" : 1]>)");

  // A text may bring a header of its own.
  const bool has_header = text[text.find_first_not_of(" \n")] == '<';
  onnx::ModelProto model;
  const auto status = onnx::OnnxParser::Parse(model, has_header ? text : header + text);
  if (!status.IsOK()) throw std::invalid_argument(status.ErrorMessage());

  for (const auto& [name, tensor] : setup.constants) {
    WriteTensor(name, tensor, *model.mutable_graph()->add_initializer());
  }
  return model.SerializeAsString();
}

}  // namespace ortolan::test
