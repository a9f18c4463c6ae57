#include "session/saving.h"

#include "export/opsets.h"
#include "session/stages.h"

namespace ortolan {
namespace {

void Save(Model model, const SessionOptions& options, const SaveOptions& saving) try {
  mlas::Workers caller;
  Optimize(model, ProvidersOf(options), caller, options);

  UnifyOpsets(model);
  ExportFile(model, saving.path, saving);
} catch (...) {
  RethrowWithContext("cannot save the optimized model");
}

}  // namespace

void SaveFile(const std::string& path, const SessionOptions& options, const SaveOptions& saving) {
  Save(ImportFile(path, ImportOptionsOf(options)), options, saving);
}

void SaveBytes(std::span<const std::byte> bytes, const SessionOptions& options,
               const SaveOptions& saving) {
  Save(ImportBytes(bytes, ImportOptionsOf(options)), options, saving);
}

}  // namespace ortolan
