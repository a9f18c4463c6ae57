#include "import/opsets/standard_bodies.h"

#include <algorithm>

#include "base/error.h"
#include "import/types.h"
#include "onnx/defs/function.h"
#include "onnx/defs/schema.h"

namespace ortolan {
namespace {

// The newest of the opsets that a body is given for that the model allows, else the oldest.
int ChooseOpset(const std::vector<int>& ascending, int model_opset) {
  const auto later = std::ranges::upper_bound(ascending, model_opset);
  return later == ascending.begin() ? ascending.front() : later[-1];
}

// ONNX has no body for this operator. Ours serves 8-bit floats, which the integer kernel leaves
// out.
onnx::FunctionProto FloatQLinearMatMul(const onnx::OpSchema& schema, const Node& node) {
  onnx::FunctionProto function;
  onnx::FunctionBuilder builder(function);
  builder.Const1D("last", int64_t{-1});

  for (int index = 0; index < 8; ++index) {
    // A list of scales or zero points has one for each row, except on the right.
    const std::string& name = schema.inputs()[index].GetName();
    const bool is_per_row = index != 0 && !name.starts_with('b') && node.input(index)->rank() == 1;
    builder.Add(Message(name, "_cast = Cast <to = 1> (", name, ")").c_str());
    builder.Add(Message("real_", name, is_per_row ? " = Unsqueeze (" : " = Identity (", name,
                        is_per_row ? "_cast, last)" : "_cast)")
                    .c_str());
  }

  builder.Add(R"(
    a_steps = Sub (real_a, real_a_zero_point)
    b_steps = Sub (real_b, real_b_zero_point)
    left = Mul (a_steps, real_a_scale)
    right = Mul (b_steps, real_b_scale)
    product = MatMul (left, right)
    steps = Div (product, real_y_scale)
  )");
  builder.Add(IsFloat(node.input(7)->element()) ? "rounded = Identity (steps)"
                                                : "rounded = Round (steps)");
  builder.Add("codes = Add (rounded, real_y_zero_point)").Add("y = CastLike (codes, y_zero_point)");
  schema.BuildFunction(function);
  return function;
}

}  // namespace

bool HasStandardBody(const onnx::OpSchema& schema) {
  return schema.HasFunction() || schema.HasContextDependentFunction() ||
         schema.Name() == "QLinearMatMul";
}

onnx::FunctionProto StandardBody(const onnx::OpSchema& schema, const onnx::NodeProto& call,
                                 const Node& node) {
  onnx::FunctionProto function;
  if (schema.Name() == "QLinearMatMul") {
    function = FloatQLinearMatMul(schema, node);
  } else if (schema.HasFunction()) {
    function = *schema.GetFunction(ChooseOpset(schema.function_opset_versions(), node.version));
  } else {
    std::vector<onnx::TypeProto> types(call.input_size());
    for (size_t index = 0; index < types.size(); ++index) {
      if (node.input(index)) WriteType(node.input(index)->type, types[index]);
    }
    const int opset = ChooseOpset(schema.context_dependent_function_opset_versions(), node.version);
    const onnx::FunctionBodyBuildContextImpl context(call, types);
    if (!schema.BuildContextDependentFunction(context, function, opset)) {
      Fail(ErrorCode::kNotImplemented, "ONNX defines no body for these inputs and attributes");
    }
  }

  for (const auto& [name, attribute] : schema.attributes()) {
    if (attribute.default_value.has_name()) {
      *function.add_attribute_proto() = attribute.default_value;
    }
  }
  return function;
}

}  // namespace ortolan
