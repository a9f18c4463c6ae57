// ortolan optimize: writes the simplified model as standard ONNX.

#include "cli/engine/model.h"
#include "cli/formats/model_file.h"
#include "cli/inputs/test_folder.h"
#include "cli/support/json.h"
#include "cli/support/terminal.h"
#include "cli/support/text.h"

namespace ortolan::cli {
namespace {

// The engine writes the file as a side effect of loading the model.
void WriteSimplified(const CommonOptions& common, const Path& destination) {
  const Library library(common.engine.library);
  const SessionOptions options = ConfigureSession(library, common.engine);
  const Api& api = library.runtime().api();
  const Path draft = DraftOf(destination);

  try {
    api.Check(api->SetOptimizedModelFilePath(options.get(), draft.c_str()));
    LoadModel(library, common.model, options);
  } catch (...) {
    std::remove(draft.c_str());
    throw;
  }
  Publish(draft, destination);
}

Json Describe(const ModelFile& file) {
  return Json::Object({{"nodes", file.graph.nodes.size()}, {"bytes", file.size()}});
}

}  // namespace

Exit Optimize(const CommonOptions& given, const std::string& destination) {
  const CommonOptions common = ExpandTestFolder(given);
  const Path folder = std::filesystem::absolute(destination).parent_path();
  if (!IsFolder(folder)) {
    Fail(Exit::kFile, "cannot write ", destination, ": there is no folder ", folder.string());
  }

  const ModelFile before = ReadModelFile(common.model, common.engine);
  WriteSimplified(common, destination);
  const ModelFile after = ReadModelFile(destination, common.engine);

  if (common.json) {
    Json::Object({{"file", destination}, {"before", Describe(before)}, {"after", Describe(after)}})
        .Print();
  } else {
    PrintLine(absl::StrCat("wrote ", destination, ": ", Plural(after.graph.nodes.size(), "node"),
                           " and ", FormatBytes(after.size()), ", from ",
                           FormatCount(before.graph.nodes.size()), " and ",
                           FormatBytes(before.size())));
  }
  return Exit::kSuccess;
}

}  // namespace ortolan::cli
