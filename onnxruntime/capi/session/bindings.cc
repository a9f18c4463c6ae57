// Inputs and outputs that are named once and used for many runs.

#include <algorithm>

#include "capi/boundary.h"
#include "capi/session/run.h"
#include "capi/session/session.h"
#include "capi/values/value.h"

struct OrtIoBinding {
  // The value shares its memory with the caller's, which may be released.
  struct Entry {
    std::string name;
    std::optional<size_t> port;  // As in ONNX Runtime, an output's name is checked only by a run.
    OrtValue value;
    bool is_preallocated = false;
  };

  const OrtSession* session = nullptr;
  std::vector<Entry> inputs;
  mutable std::vector<Entry> outputs;  // A run stores its results here.
};

namespace ortolan::capi {
namespace {

using Entry = OrtIoBinding::Entry;

// A name that is bound again keeps its place.
void Bind(std::vector<Entry>& entries, Entry entry) {
  const auto known = std::ranges::find(entries, entry.name, &Entry::name);
  if (known == entries.end()) {
    entries.push_back(std::move(entry));
  } else {
    *known = std::move(entry);
  }
}

void CreateIoBinding(OrtSession& session, OrtIoBinding*& out) { out = new OrtIoBinding{&session}; }

void BindInput(OrtIoBinding& binding, std::string_view name, const OrtValue& value) {
  Bind(binding.inputs, {std::string(name), binding.session->engine->FindInput(name), value});
}

void BindOutput(OrtIoBinding& binding, std::string_view name, const OrtValue& value) {
  Bind(binding.outputs, {std::string(name), {}, value, true});
}

void BindOutputToDevice(OrtIoBinding& binding, std::string_view name, const OrtMemoryInfo& info) {
  LastingCpuMemory(info);
  Bind(binding.outputs, {std::string(name)});
}

void ClearBoundInputs(OrtIoBinding& binding) { binding.inputs.clear(); }

void ClearBoundOutputs(OrtIoBinding& binding) { binding.outputs.clear(); }

void RunWithBinding(OrtSession& session, const OrtRunOptions* options,
                    const OrtIoBinding& binding) {
  if (binding.session != &session) Fail("the binding was created for another session");
  if (binding.outputs.empty()) Fail("a run must ask for at least one output, and none is bound");

  Invocation invocation(session);
  for (const Entry& input : binding.inputs) invocation.Feed(*input.port, input.value);
  for (Entry& output : binding.outputs) {
    if (!output.port) output.port = session.engine->FindOutput(output.name);
    invocation.Request(*output.port, output.is_preallocated ? &output.value : nullptr);
  }

  invocation.Execute(options);

  // The caller may still hold an earlier result, so that is never written over.
  for (Entry& output : binding.outputs) {
    if (!output.is_preallocated) output.value.content = {};
    invocation.Take(*output.port, output.value);
  }
}

void GetBoundOutputNames(const OrtIoBinding& binding, OrtAllocator& allocator, char*& characters,
                         size_t*& lengths, size_t& count) {
  characters = nullptr;
  lengths = nullptr;
  count = binding.outputs.size();
  if (count == 0) return;

  std::string names;
  for (const Entry& output : binding.outputs) names += output.name;
  characters = CopyString(names, allocator);
  lengths = static_cast<size_t*>(AllocateWith(allocator, count * sizeof(size_t)));
  for (size_t index = 0; index < count; ++index) {
    lengths[index] = binding.outputs[index].name.size();
  }
}

void GetBoundOutputValues(const OrtIoBinding& binding, OrtAllocator& allocator, OrtValue**& values,
                          size_t& count) {
  values = nullptr;
  count = binding.outputs.size();
  if (count == 0) return;

  std::vector<std::unique_ptr<OrtValue>> copies;
  for (const Entry& output : binding.outputs) {
    copies.push_back(std::make_unique<OrtValue>(output.value));
  }
  values = static_cast<OrtValue**>(AllocateWith(allocator, count * sizeof(OrtValue*)));
  for (size_t index = 0; index < count; ++index) values[index] = copies[index].release();
}

}  // namespace

void ServeBindings(OrtApi& api) {
  ORTOLAN_SERVE(CreateIoBinding);
  ORTOLAN_SERVE_WITH(ReleaseIoBinding, Release<OrtIoBinding>);
  ORTOLAN_SERVE(BindInput);
  ORTOLAN_SERVE(BindOutput);
  ORTOLAN_SERVE(BindOutputToDevice);
  ORTOLAN_SERVE(ClearBoundInputs);
  ORTOLAN_SERVE(ClearBoundOutputs);
  ORTOLAN_SERVE(RunWithBinding);
  ORTOLAN_SERVE(GetBoundOutputNames);
  ORTOLAN_SERVE(GetBoundOutputValues);
  ORTOLAN_IGNORE(SynchronizeBoundInputs);
  ORTOLAN_IGNORE(SynchronizeBoundOutputs);
}

}  // namespace ortolan::capi
