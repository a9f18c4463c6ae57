#include "cli/engine/library.h"

#include <dlfcn.h>
#include <sys/auxv.h>

#include <cstdlib>

#include "cli/support/failure.h"

namespace ortolan::cli {
namespace {

Path Locate(const Path& chosen) {
  // dlopen would search the system's folders for a bare file name.
  if (!chosen.empty()) return std::filesystem::absolute(chosen);

  std::error_code error;
  const Path tool = std::filesystem::read_symlink("/proc/self/exe", error);
  if (!error) return tool.parent_path().parent_path() / "lib" / "libonnxruntime.so";

  // Without /proc, the kernel still tells the path that the program was started by.
  const Path started_as =
      std::filesystem::absolute(reinterpret_cast<const char*>(getauxval(AT_EXECFN)));
  return started_as.parent_path() / ".." / "lib" / "libonnxruntime.so";
}

// Never closed: the process ends soon, and not every build of the ABI survives being unloaded.
void* Open(const Path& path) {
  setenv("ORT_DISABLE_TELEMETRY", "1", 1);
  void* handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (handle == nullptr) Fail(Exit::kLibrary, "cannot load the engine: ", dlerror());
  return handle;
}

const OrtApiBase* FindBase(void* handle, const Path& path) {
  const auto entry = reinterpret_cast<decltype(&OrtGetApiBase)>(dlsym(handle, "OrtGetApiBase"));
  if (entry == nullptr) {
    Fail(Exit::kLibrary, path.string(), " is not an engine: it does not export OrtGetApiBase");
  }
  return entry();
}

Runtime Start(const OrtApiBase& base, const Path& path) {
  try {
    // The tool prints failures itself, so the engine need not log them as well.
    return Runtime(base.GetApi(Api::kOldestVersion), ORT_LOGGING_LEVEL_FATAL);
  } catch (const Error& error) {
    Fail(Exit::kLibrary, "cannot start ", path.string(), ": ", error.what());
  }
}

}  // namespace

Library::Library(const Path& path)
    : path_(Locate(path)),
      handle_(Open(path_)),
      base_(FindBase(handle_, path_)),
      runtime_(Start(*base_, path_)) {}

std::string Library::name() const {
  constexpr std::string_view kOurs = "Ortolan ";
  const std::string build = runtime_.api()->GetBuildInfoString();
  if (!build.starts_with(kOurs)) return "ONNX Runtime " + compatible_version();
  return build.substr(0, build.find_first_of(" ,;", kOurs.size()));
}

void* Library::FindSymbol(const char* name) const { return dlsym(handle_, name); }

}  // namespace ortolan::cli
