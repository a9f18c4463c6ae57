// The extension ortolan._engine: the library, its environment and its errors. _engine.pyi has the
// types of everything that it defines.

#include <dlfcn.h>
#include <nanobind/stl/string.h>

#include "engine.h"

namespace ortolan::python {
namespace {

constexpr uint32_t kApiVersion = 31;

OrtEnv* environment = nullptr;
OrtLoggingLevel severity = ORT_LOGGING_LEVEL_WARNING;
nb::handle log_callback;

// Returns the release of ONNX Runtime that the library is compatible with.
std::string Open(const nb::bytes& path) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, "OrtGetApiBase") : nullptr;
  if (entry == nullptr) throw nb::import_error(dlerror());

  const OrtApiBase* base = reinterpret_cast<decltype(&OrtGetApiBase)>(entry)();
  const OrtApi* table = base->GetApi(kApiVersion);
  if (table == nullptr) throw nb::import_error("the library is too old for this package");

  const Api opened(table);
  const auto get_extensions =
      reinterpret_cast<decltype(&OrtolanGetApi)>(dlsym(library, "OrtolanGetApi"));
  opened_engine =
      new Engine{opened, get_extensions != nullptr ? get_extensions(ORTOLAN_API_VERSION) : nullptr,
                 opened.allocator(),
                 opened.Get<OrtMemoryInfo*>(table->CreateCpuMemoryInfo, OrtDeviceAllocator,
                                            OrtMemTypeDefault)};
  return base->GetVersionString();
}

void ShareThreads(int count) {
  if (environment != nullptr) {
    throw std::runtime_error("the shared threads can be set only once, before the first session");
  }
  const auto threading =
      api().Create(api()->ReleaseThreadingOptions, api()->CreateThreadingOptions);
  api().Check(api()->SetGlobalIntraOpNumThreads(threading.get(), count));
  environment = api().Get<OrtEnv*>(api()->CreateEnvWithGlobalThreadPools, severity, "python",
                                   threading.get());
}

void SetSeverity(int level) {
  if (level < ORT_LOGGING_LEVEL_VERBOSE || level > ORT_LOGGING_LEVEL_FATAL) {
    throw Error(ORT_INVALID_ARGUMENT, "a severity is between 0 (verbose) and 4 (fatal), and not " +
                                          std::to_string(level));
  }
  severity = static_cast<OrtLoggingLevel>(level);
  if (environment != nullptr)
    api().Check(api()->UpdateEnvWithCustomLogLevel(environment, severity));
}

void SetLogCallback(const nb::object& callback) {
  std::exchange(log_callback, callback.is_none() ? nb::handle() : callback.inc_ref()).dec_ref();
}

void Log(void* /*state*/, OrtLoggingLevel level, const char* category, const char* id,
         const char* location, const char* message) {
  const nb::gil_scoped_acquire gil;
  if (!log_callback) {
    PySys_FormatStderr("%s\n", message);
    return;
  }
  try {
    nb::borrow(log_callback)(static_cast<int>(level), ToText(category), ToText(id),
                             ToText(location), ToText(message));
  } catch (nb::python_error& error) {
    error.discard_as_unraisable("the log callback");
  }
}

void Translate(const std::exception_ptr& exception, void* /*state*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    const nb::object kind =
        nb::module_::import_("ortolan.errors").attr("kind_of")(static_cast<int>(error.code()));
    PyErr_SetObject(kind.ptr(), ToText(error.what()).ptr());
  }
}

}  // namespace

OrtEnv* Environment() {
  if (environment == nullptr)
    environment = api().Get<OrtEnv*>(api()->CreateEnv, severity, "python");
  return environment;
}

void RedirectLog(OrtSessionOptions* options) {
  if (log_callback) api().Check(api()->SetUserLoggingFunction(options, Log, nullptr));
}

}  // namespace ortolan::python

NB_MODULE(_engine, module) {
  using namespace ortolan::python;

  // A daemon thread, or a program that never drops its session, is no leak of ours.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(Translate);

  module.def("open", Open);
  module.def("build_info", [] { return api()->GetBuildInfoString(); });
  module.def("share_threads", ShareThreads);
  module.def("set_severity", SetSeverity);
  module.def("set_log_callback", SetLogCallback, nb::arg().none());
  DefineValues(module);
  DefineOptions(module);
  DefineSessions(module);
}
