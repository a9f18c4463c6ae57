#include "options.h"

#include "values.h"

namespace ortolan::python {
namespace {

struct HeldAdapter {
  std::shared_ptr<OrtLoraAdapter> adapter;
};

// A method that hands its arguments to a slot of the table.
template <typename Held, typename Object, typename... Arguments>
auto Forward(OrtStatus* (*OrtApi::*slot)(Object*, Arguments...)) {
  return [slot](const Held& self, Arguments... arguments) {
    api().Check((api().operator->()->*slot)(self.get(), arguments...));
  };
}

// The same for a path, which comes as bytes.
auto ForwardPath(OrtStatus* (*OrtApi::*slot)(OrtSessionOptions*, const char*)) {
  return [slot](const HeldSessionOptions& self, const nb::bytes& path) {
    Forward<HeldSessionOptions>(slot)(self, path.c_str());
  };
}

void DefineSessionOptions(nb::module_& module) {
  using Self = HeldSessionOptions;
  nb::class_<Self>(module, "SessionOptions")
      .def(nb::init<>())
      .def("set_threads", Forward<Self>(&OrtApi::SetIntraOpNumThreads))
      .def("share_threads", Forward<Self>(&OrtApi::DisablePerSessionThreads))
      .def("disable_arena", Forward<Self>(&OrtApi::DisableCpuMemArena))
      .def("set_severity", Forward<Self>(&OrtApi::SetSessionLogSeverityLevel))
      .def("set_log_id", Forward<Self>(&OrtApi::SetSessionLogId))
      .def("set_cancelled", Forward<Self>(&OrtApi::SessionOptionsSetLoadCancellationFlag))
      .def("add_entry", Forward<Self>(&OrtApi::AddSessionConfigEntry))
      .def("fix_size_by_name", Forward<Self>(&OrtApi::AddFreeDimensionOverrideByName))
      .def("fix_size_by_denotation", Forward<Self>(&OrtApi::AddFreeDimensionOverride))
      .def("save_optimized", ForwardPath(&OrtApi::SetOptimizedModelFilePath))
      .def("enable_profiling", ForwardPath(&OrtApi::EnableProfiling))
      .def("add_operators", ForwardPath(&OrtApi::RegisterCustomOpsLibrary_V2))
      .def("set_optimization",
           [](const Self& self, int level) {
             api().Check(api()->SetSessionGraphOptimizationLevel(
                 self.get(), static_cast<GraphOptimizationLevel>(level)));
           })
      .def("add_initializer",
           [](Self& self, const char* name, nb::pointer_and_handle<HeldValue> value) {
             self.memory.append(value.h);
             api().Check(api()->AddInitializer(self.get(), name, value.p->get()));
           })
      .def("add_file", [](Self& self, const nb::bytes& name, const nb::bytes& contents) {
        self.memory.append(contents);
        const char* path = name.c_str();
        char* data = const_cast<char*>(contents.c_str());
        const size_t size = contents.size();
        api().Check(
            api()->AddExternalInitializersFromFilesInMemory(self.get(), &path, &data, &size, 1));
      });
}

void DefineRunOptions(nb::module_& module) {
  nb::class_<HeldAdapter>(module, "Adapter").def_static("load", [](const nb::bytes& path) {
    return HeldAdapter{
        api().Create(api()->ReleaseLoraAdapter, api()->CreateLoraAdapter, path.c_str(), nullptr)};
  });

  using Self = HeldRunOptions;
  nb::class_<Self>(module, "RunOptions")
      .def(nb::init<>())
      .def("terminate", Forward<Self>(&OrtApi::RunOptionsSetTerminate))
      .def("resume", Forward<Self>(&OrtApi::RunOptionsUnsetTerminate))
      .def("add_entry", Forward<Self>(&OrtApi::AddRunConfigEntry))
      .def("add_adapter", [](Self& self, const HeldAdapter& held) {
        self.adapters.push_back(held.adapter);
        api().Check(api()->RunOptionsAddActiveLoraAdapter(self.get(), held.adapter.get()));
      });
}

}  // namespace

void DefineOptions(nb::module_& module) {
  DefineSessionOptions(module);
  DefineRunOptions(module);
}

}  // namespace ortolan::python
