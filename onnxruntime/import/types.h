// Between ONNX's type messages and ours.
#pragma once

#include <string>

#include "graph/model.h"
#include "import/importer.h"

namespace onnx {
class TypeProto;
class ValueInfoProto;
}  // namespace onnx

namespace ortolan {

// Each free dimension becomes an unknown of its own, even where two share a name: other engines do
// not hold callers to such names, so models get them wrong. A sparse tensor is read as a dense one.
ValueType ReadType(const onnx::TypeProto& proto, const ImportOptions& options = {});

Port ReadPort(const onnx::ValueInfoProto& proto, const ImportOptions& options);

void WriteType(const ValueType& type, onnx::TypeProto& proto);

// As schemas spell it: "seq(tensor(float))".
std::string SchemaSpelling(const ValueType& type);

}  // namespace ortolan
