// ortolan._engine.Session. It holds no GIL while it loads, runs or ends.

#include <cxxabi.h>
#include <unistd.h>

#include "options.h"
#include "values.h"

namespace ortolan::python {
namespace {

// Before 3.14, Python ends a daemon thread that wants the GIL during its exit by unwinding the
// stack, which would abort the process here. Such a thread waits for the end instead, as it does
// since.
template <typename Work>
void MayAwaitGil(Work work) {
  try {
    work();
  } catch (const abi::__forced_unwind&) {
    while (true) pause();
  }
}

class WithoutGil {
 public:
  WithoutGil() = default;
  ~WithoutGil() {
    MayAwaitGil([&] { PyEval_RestoreThread(state_); });
  }
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

// The arguments of one call of Run, and everything that they point into.
class RunArguments {
 public:
  // A feed that is no array goes through `convert(name, feed)`, which gives a Value or None.
  RunArguments(const nb::tuple& wanted, const nb::dict& feeds, nb::handle convert)
      : outputs_(wanted.size()) {
    output_names_.reserve(wanted.size());
    for (const nb::handle name : wanted) output_names_.push_back(Utf8Of(name).data());

    // Another thread may change the dict during the run, and `convert` even before.
    held_.reserve(feeds.size());
    for (const auto [name, feed] : feeds)
      held_.push_back({nb::borrow(name), Hold(nullptr, nb::borrow(feed))});

    input_names_.reserve(held_.size());
    inputs_.reserve(held_.size());
    for (Feed& feed : held_) MayAwaitGil([&] { Add(feed, convert); });
  }

  std::vector<OrtValue*>& outputs() { return outputs_; }

  void Run(OrtSession* session, const HeldRunOptions* options) {
    const WithoutGil unlocked;
    api().Check(api()->Run(session, options != nullptr ? options->get() : nullptr,
                           input_names_.data(), inputs_.data(), inputs_.size(),
                           output_names_.data(), outputs_.size(), outputs_.data()));
  }

 private:
  struct Feed {
    nb::object name;
    HeldValue held;
  };

  void Add(Feed& feed, nb::handle convert) {
    auto& [name, held] = feed;
    input_names_.push_back(Utf8Of(name).data());
    if (IsArray(held.memory)) {
      held = FromArray(held.memory);
      inputs_.push_back(held.get());
      return;
    }
    held.memory = convert(name, held.memory);
    inputs_.push_back(held.memory.is_none() ? nullptr
                                            : nb::cast<const HeldValue&>(held.memory).get());
  }

  std::vector<Feed> held_;
  std::vector<const char*> input_names_;
  std::vector<const OrtValue*> inputs_;
  std::vector<const char*> output_names_;
  std::vector<OrtValue*> outputs_;
};

nb::object TakeText(char* text) { return ToText(api().TakeString(text)); }

class HeldSession {
 public:
  // `model` is the path of a file, or with `is_path` false its contents.
  HeldSession(const nb::bytes& model, bool is_path,
              nb::pointer_and_handle<HeldSessionOptions> options)
      : options_(nb::borrow(options.h)) {
    RedirectLog(options.p->get());
    OrtEnv* environment = Environment();
    const char* data = model.c_str();
    const size_t size = model.size();

    const WithoutGil unlocked;
    session_ =
        is_path ? api().Get<OrtSession*>(api()->CreateSession, environment, data, options.p->get())
                : api().Get<OrtSession*>(api()->CreateSessionFromArray, environment, data, size,
                                         options.p->get());
  }

  ~HeldSession() {
    const WithoutGil unlocked;
    api()->ReleaseSession(session_);
  }

  HeldSession(const HeldSession&) = delete;
  HeldSession& operator=(const HeldSession&) = delete;

  nb::list Run(const nb::tuple& wanted, const nb::dict& feeds, const HeldRunOptions* options,
               nb::handle convert) const {
    RunArguments arguments(wanted, feeds, convert);
    arguments.Run(session_, options);

    std::vector<HeldValue> values;
    values.reserve(wanted.size());
    for (OrtValue* output : arguments.outputs()) values.push_back(Hold(output));

    nb::list results;
    for (HeldValue& value : values) results.append(ToPython(std::move(value)));
    return results;
  }

  // `targets` has a Value to fill, or None, for each output. Returns Values.
  nb::list RunInto(const nb::tuple& wanted, const nb::dict& feeds, const HeldRunOptions* options,
                   nb::handle convert, const nb::tuple& targets) const {
    RunArguments arguments(wanted, feeds, convert);
    std::vector<OrtValue*>& outputs = arguments.outputs();
    for (size_t index = 0; index < outputs.size(); ++index) {
      if (!targets[index].is_none())
        outputs[index] = nb::cast<const HeldValue&>(targets[index]).get();
    }
    arguments.Run(session_, options);

    nb::list results;
    for (size_t index = 0; index < outputs.size(); ++index) {
      results.append(targets[index].is_none() ? nb::cast(Hold(outputs[index]))
                                              : nb::borrow(targets[index]));
    }
    return results;
  }

  // The inputs, the outputs and the inputs that have a default, each as a name and a type.
  nb::tuple Ports() const {
    const auto list = [&](auto get_count, auto get_name, auto get_type) {
      nb::list ports;
      for (size_t index = 0; index < api().Get<size_t>(get_count, session_); ++index) {
        ports.append(nb::make_tuple(
            TakeText(api().Get<char*>(get_name, session_, index, TheEngine().allocator)),
            TakeType(api().Get<OrtTypeInfo*>(get_type, session_, index))));
      }
      return ports;
    };
    return nb::make_tuple(list(api()->SessionGetInputCount, api()->SessionGetInputName,
                               api()->SessionGetInputTypeInfo),
                          list(api()->SessionGetOutputCount, api()->SessionGetOutputName,
                               api()->SessionGetOutputTypeInfo),
                          list(api()->SessionGetOverridableInitializerCount,
                               api()->SessionGetOverridableInitializerName,
                               api()->SessionGetOverridableInitializerTypeInfo));
  }

  // The fields of ortolan.ModelMetadata.
  nb::tuple Metadata() const {
    OrtAllocator* allocator = TheEngine().allocator;
    const auto metadata =
        api().Create(api()->ReleaseModelMetadata, api()->SessionGetModelMetadata, session_);
    const auto text = [&](auto getter, auto... key) {
      return TakeText(api().Get<char*>(getter, metadata.get(), allocator, key...));
    };

    char** keys = nullptr;
    const auto count = api().Get<int64_t>(api()->ModelMetadataGetCustomMetadataMapKeys,
                                          metadata.get(), allocator, &keys);
    nb::dict entries;
    for (int64_t index = 0; index < count; ++index) {
      const nb::object value = text(api()->ModelMetadataLookupCustomMetadataMap, keys[index]);
      entries[TakeText(keys[index])] = value;
    }
    api().Check(api()->AllocatorFree(allocator, static_cast<void*>(keys)));

    return nb::make_tuple(
        text(api()->ModelMetadataGetProducerName), text(api()->ModelMetadataGetGraphName),
        text(api()->ModelMetadataGetDomain), text(api()->ModelMetadataGetDescription),
        text(api()->ModelMetadataGetGraphDescription),
        api().Get<int64_t>(api()->ModelMetadataGetVersion, metadata.get()), entries);
  }

  nb::object EndProfiling() const {
    return TakeText(api().Get<char*>(api()->SessionEndProfiling, session_, TheEngine().allocator));
  }

  uint64_t ProfilingStart() const {
    return api().Get<uint64_t>(api()->SessionGetProfilingStartTimeNs, session_);
  }

 private:
  nb::object options_;  // They hold the memory of initializers.
  OrtSession* session_ = nullptr;
};

}  // namespace

void DefineSessions(nb::module_& module) {
  nb::class_<HeldSession>(module, "Session")
      .def(nb::init<const nb::bytes&, bool, nb::pointer_and_handle<HeldSessionOptions>>())
      .def("run", &HeldSession::Run, nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def("run_into", &HeldSession::RunInto, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
           nb::arg())
      .def("ports", &HeldSession::Ports)
      .def("metadata", &HeldSession::Metadata)
      .def("end_profiling", &HeldSession::EndProfiling)
      .def("profiling_start", &HeldSession::ProfilingStart);
}

}  // namespace ortolan::python
