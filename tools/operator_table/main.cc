// Writes docs/operators.md from the table of kernels and ONNX's schemas, or checks that it is
// current.
#include <algorithm>
#include <fstream>
#include <iostream>
#include <iterator>
#include <map>
#include <set>

#include "cpu/cpu_provider.h"
#include "import/opsets/schemas.h"
#include "onnx/defs/schema.h"

namespace ortolan {
namespace {

constexpr std::string_view kIntroduction = R"(# Operators

This page is generated from the table of kernels: `ninja -C build/host update_operator_table`.

An operator that runs does so in all of its versions, and with every element type that its schema
allows. A version is the opset in which the operator last changed.

| Runs as | Meaning |
|---|---|
| kernel | It has code of its own under `providers/cpu/`. |
| function | It expands at load into the other operators by which ONNX defines it. |
| import | Loading turns it into a constant, an edge or its successor. |
)";

constexpr std::string_view kRemovedAtImport[] = {"Constant", "Identity", "Scatter", "Upsample"};

struct Entry {
  std::set<int> versions;  // Empty if ONNX has no schema.
  bool has_kernel = false;
};

std::map<std::string, Entry> AllEntries() {
  std::map<std::string, Entry> entries;
#define ORTOLAN_SCHEMA(op, version) entries[#op].versions.insert(version);
#define ORTOLAN_ML_SCHEMA(op, version) entries["ai.onnx.ml." #op].versions.insert(version);
#define ORTOLAN_PREVIEW_SCHEMA(op, version) \
  entries["ai.onnx.preview." #op].versions.insert(version);
#define ORTOLAN_PREVIEW_TRAINING_SCHEMA(op, version) \
  entries["ai.onnx.preview.training." #op].versions.insert(version);
#include "onnx_schemas.inc"

  for (const OperatorRow& row : cpu::AllOperators()) entries[std::string(row.op)].has_kernel = true;
  return entries;
}

std::string_view RunsAs(const std::string& op, const Entry& entry) {
  if (entry.has_kernel) return "kernel";
  if (std::ranges::count(kRemovedAtImport, op) > 0) return "import";

  Schemas schemas;
  const bool expands = std::ranges::all_of(entry.versions, [&](int version) {
    const onnx::OpSchema& schema = *schemas.Find(op, version);
    return schema.HasFunction() || schema.HasContextDependentFunction();
  });
  return expands ? "function" : "**not supported**";
}

std::string Page() {
  std::map<std::string, std::string> tables;
  for (const auto& [op, entry] : AllEntries()) {
    const size_t dot = op.rfind('.');
    const std::string domain = dot == std::string::npos ? "ai.onnx" : op.substr(0, dot);
    if (domain == "ortolan") continue;  // Only rewrites make these.

    std::string versions;
    for (const int version : entry.versions) {
      versions += Message(versions.empty() ? "" : ", ", version);
    }
    tables[domain] += Message("| ", op.substr(dot + 1), " | ", versions.empty() ? "any" : versions,
                              " | ", RunsAs(op, entry), " |\n");
  }

  std::string page(kIntroduction);
  for (const auto& [domain, rows] : tables) {
    page +=
        Message("\n## ", domain, "\n\n| Operator | Versions | Runs as |\n|---|---|---|\n", rows);
  }
  return page;
}

}  // namespace
}  // namespace ortolan

int main(int count, char** arguments) {
  const std::string_view mode = count == 3 ? arguments[1] : "";
  if (mode == "--write") return (std::ofstream(arguments[2]) << ortolan::Page()).flush() ? 0 : 1;
  if (mode != "--check") {
    std::cerr << "usage: operator_table --write|--check FILE\n";
    return 2;
  }

  std::ifstream file(arguments[2]);
  if (std::string(std::istreambuf_iterator<char>(file), {}) == ortolan::Page()) return 0;
  std::cerr << arguments[2] << " is out of date: build the target update_operator_table\n";
  return 1;
}
