// The stages between import and compilation, as a session's options arrange them.
#pragma once

#include "execute/provider.h"
#include "graph/model.h"
#include "import/importer.h"
#include "session/options.h"

namespace ortolan {

// The result points into `options`.
ImportOptions ImportOptionsOf(const SessionOptions& options);

// The caller's providers, then the CPU's.
Providers ProvidersOf(const SessionOptions& options);
bool FoldsConstants(const SessionOptions& options);

// Checks the model, infers its types and shapes, and applies the rewrites that leave it standard
// ONNX.
void Optimize(Model& model, const Providers& providers, mlas::Workers& workers,
              const SessionOptions& options);

// Applies the CPU provider's fusions to whatever no plug-in has taken.
void FuseForCpu(Graph& graph, const Providers& providers, mlas::Workers& workers,
                const SessionOptions& options);

}  // namespace ortolan
