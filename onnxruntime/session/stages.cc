#include "session/stages.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/conformity.h"
#include "cpu/cpu_provider.h"
#include "graph/rounding.h"
#include "optimize/folding.h"
#include "optimize/optimizer.h"

namespace ortolan {
namespace {

// The nodes of one operator that nothing can run.
struct Lack {
  const Node* first = nullptr;
  size_t count = 0;
};

void FindLacks(const Graph& graph, const Providers& providers, std::map<std::string, Lack>& lacks) {
  for (const Node* node : graph.Nodes()) {
    for (const Graph* body : node->bodies()) FindLacks(*body, providers, lacks);
    if (providers.Know(*node) || (node->definition && node->definition->has_body())) continue;

    Lack& lack = lacks[node->op];
    if (lack.count++ == 0) lack.first = node;
  }
}

void RequireKnownOperators(const Graph& graph, const Providers& providers) {
  std::map<std::string, Lack> lacks;
  FindLacks(graph, providers, lacks);
  if (lacks.empty()) return;

  constexpr size_t kMostListed = 100;
  std::string list;
  for (const auto& [op, lack] : lacks | std::views::take(kMostListed)) {
    list += Message("\n  ", *lack.first, " at opset ", lack.first->version);
    if (lack.count > 1) list += Message(", and ", lack.count - 1, " more like it");
  }
  Fail(ErrorCode::kNotImplemented, "the model uses ", lacks.size(),
       lacks.size() == 1 ? " unknown operator:" : " unknown operators:", list);
}

// Declared shapes are often stale, so an inferred size wins over a declared one.
void ReconcileOutput(Port& port, const ValueType& inferred) {
  if (!port.type.is_defined()) port.type = WithoutShapes(inferred);

  try {
    CommonType(port.type, inferred);
  } catch (const Error&) {
    Fail(ErrorCode::kInvalidGraph, "output ", Quoted(port.name), " is declared as ", port.type,
         ", and the graph computes ", inferred);
  }
  if (!port.type.is_tensor() || !inferred.shape) return;

  if (!port.type.shape || port.type.shape->size() != inferred.shape->size()) {
    port.type.shape = inferred.shape;
    port.dimension_names.assign(inferred.shape->size(), "");
  }
  for (size_t axis = 0; axis < inferred.shape->size(); ++axis) {
    if (!(*inferred.shape)[axis].known()) continue;
    (*port.type.shape)[axis] = (*inferred.shape)[axis];
    port.dimension_names[axis].clear();
  }
}

bool IsOn(std::string_view rewrite, OptimizationLevel level, const SessionOptions& options) {
  return options.optimization >= level &&
         std::ranges::count(options.disabled_rewrites, rewrite) == 0;
}

void ApplyAll(std::span<const Rewrite> rewrites, OptimizationLevel level, Graph& graph,
              const Providers& providers, mlas::Workers& workers, const SessionOptions& options) {
  // Rewrites do their arithmetic on weights by folding, whatever was asked for the model's nodes.
  Folder folder(graph, workers);
  const Analyzer analyzer(providers, &folder);
  for (const Rewrite& rewrite : rewrites) {
    if (IsOn(rewrite.name, level, options))
      ApplyRewrite(rewrite, graph, analyzer, options.precision);
  }
}

}  // namespace

ImportOptions ImportOptionsOf(const SessionOptions& options) {
  return {options.dimensions_by_name, options.dimensions_by_denotation, options.initializers,
          options.external_data_folder, options.external_files};
}

Providers ProvidersOf(const SessionOptions& options) {
  Providers providers;
  for (const auto& provider : options.providers) providers.Add(provider);
  providers.Add(cpu::MakeProvider());
  return providers;
}

bool FoldsConstants(const SessionOptions& options) {
  return IsOn("fold-constants", OptimizationLevel::kStandard, options);
}

void Optimize(Model& model, const Providers& providers, mlas::Workers& workers,
              const SessionOptions& options) {
  constexpr OptimizationLevel kLevel = OptimizationLevel::kStandard;
  Graph& graph = *model.graph;
  RequireKnownOperators(graph, providers);

  Folder folder(graph, workers);
  Analyzer(providers, FoldsConstants(options) ? &folder : nullptr).Analyze(graph);
  for (size_t index = 0; index < model.outputs.size(); ++index) {
    ReconcileOutput(model.outputs[index], graph.outputs()[index]->type);
  }

  if (IsOn("merge-duplicates", kLevel, options)) MergeDuplicates(graph, providers);
  MarkJumps(graph);
  MarkLogarithms(graph);
  ApplyAll(StandardRewrites(), kLevel, graph, providers, workers, options);
}

void FuseForCpu(Graph& graph, const Providers& providers, mlas::Workers& workers,
                const SessionOptions& options) {
  graph.padding_is_unread = options.skips_padding;
  ApplyAll(cpu::Rewrites(), OptimizationLevel::kAll, graph, providers, workers, options);
}

}  // namespace ortolan
