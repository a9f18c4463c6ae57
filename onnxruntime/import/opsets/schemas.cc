#include "import/opsets/schemas.h"

#include <algorithm>

#include "base/conformity.h"
#include "base/error.h"
#include "import/types.h"
#include "onnx/defs/schema.h"

// onnx defines one specialization of GetOpSchema for each version of each operator. The build lists
// them in onnx_schemas.inc.
#define ORTOLAN_SCHEMA(op, version) ORTOLAN_ROW("", op, Onnx, version)
#define ORTOLAN_ML_SCHEMA(op, version) ORTOLAN_ROW("ai.onnx.ml.", op, OnnxML, version)
#define ORTOLAN_PREVIEW_SCHEMA(op, version) \
  ORTOLAN_ROW("ai.onnx.preview.", op, OnnxPreview, version)
#define ORTOLAN_PREVIEW_TRAINING_SCHEMA(op, version) \
  ORTOLAN_ROW("ai.onnx.preview.training.", op, OnnxPreview, version)

namespace onnx {
#define ORTOLAN_ROW(prefix, op, domain, version) \
  class op##_##domain##_ver##version;            \
  template <>                                    \
  OpSchema GetOpSchema<op##_##domain##_ver##version>();
#include "onnx_schemas.inc"
#undef ORTOLAN_ROW
}  // namespace onnx

namespace ortolan {
namespace {

using onnx::OpSchema;

struct Row {
  std::string_view op;
  int version;
  OpSchema (*create)();
};

constexpr Row kRows[] = {
#define ORTOLAN_ROW(prefix, op, domain, version) \
  {prefix #op, version, onnx::GetOpSchema<onnx::op##_##domain##_ver##version>},
#include "onnx_schemas.inc"  // NOLINT(readability-duplicate-include)
#undef ORTOLAN_ROW
};

std::shared_ptr<const OpSchema> Create(const std::string& op, int opset) {
  const Row* oldest = nullptr;
  const Row* in_force = nullptr;
  for (const Row& row : kRows) {
    if (row.op != op) continue;
    if (!oldest || row.version < oldest->version) oldest = &row;
    if (row.version <= opset && (!in_force || row.version > in_force->version)) in_force = &row;
  }
  if (!oldest) return nullptr;

  const Row* row = in_force ? in_force : oldest;
  auto schema = std::make_shared<OpSchema>(row->create());
  if (schema->Deprecated() && row != oldest) return Create(op, row->version - 1);
  schema->Finalize();
  return schema;
}

std::string AllowedTypes(const OpSchema::FormalParameter& parameter) {
  std::vector<std::string> names;
  for (const std::string* name : parameter.GetTypes()) names.push_back(*name);
  std::ranges::sort(names);
  return Message(names);
}

}  // namespace

const OpSchema* Schemas::Find(const std::string& op, int opset) {
  const auto [entry, is_new] = found_.try_emplace({op, opset});
  if (is_new) entry->second = Create(op, opset);
  return entry->second.get();
}

int VersionOfSchema(const OpSchema& schema) { return schema.SinceVersion(); }

void CheckForm(const OpSchema& schema, const onnx::NodeProto& proto) try {
  if (!schema.Deprecated()) schema.Verify(proto);
} catch (const std::runtime_error& error) {
  Fail(ErrorCode::kInvalidGraph, Escaped(error.what()));
}

void CheckInputTypes(const OpSchema& schema, const Node& node, size_t count) {
  const std::vector<OpSchema::FormalParameter>& parameters = schema.inputs();
  std::map<std::string_view, const Edge*> first_of_type;

  count = std::max<size_t>(count, schema.min_input());
  for (size_t index = 0; index < count && !parameters.empty(); ++index) {
    const OpSchema::FormalParameter& parameter = parameters[std::min(index, parameters.size() - 1)];
    const Edge* input = node.input(index);
    if (!input) {
      if (parameter.GetOption() == OpSchema::Optional) continue;
      Fail(ErrorCode::kInvalidGraph, "input ", index, " is missing");
    }

    const std::string spelling = SchemaSpelling(input->type);
    const auto is_it = [&](const std::string* allowed) { return *allowed == spelling; };
    if (std::ranges::none_of(parameter.GetTypes(), is_it)) {
      Fail(ErrorCode::kInvalidGraph, "input ", Quoted(input->name), " is ", input->type,
           ", and opset ", node.version, " allows only ", AllowedTypes(parameter));
    }

    if (!parameter.GetIsHomogeneous()) continue;
    const Edge* first = first_of_type.try_emplace(parameter.GetTypeStr(), input).first->second;
    if (!SameElements(first->type, input->type)) {
      Fail(ErrorCode::kInvalidGraph, "inputs ", Quoted(first->name), " and ", Quoted(input->name),
           " must have one type, and are ", first->type, " and ", input->type);
    }
  }
}

}  // namespace ortolan
