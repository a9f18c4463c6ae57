// The addon's functions, which src/native.ts declares. Loading and running happen on Node's
// thread pool; everything that touches a JavaScript value happens before or after.

#include <napi.h>

#include <exception>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "engine.h"
#include "options.h"
#include "values.h"

namespace ortolan::js {
namespace {

// Each run shares its session, so neither `release` nor the garbage collector can free it early.
using Session = std::shared_ptr<OrtSession>;

Session& SessionOf(const Napi::Value& handle) {
  return *handle.As<Napi::External<Session>>().Data();
}

// Calls `body`, and turns what it throws into a JavaScript error. `status` is the engine's code.
template <typename Body>
Napi::Value Translating(Napi::Env env, Body body) {
  try {
    return body();
  } catch (const Napi::Error&) {
    throw;
  } catch (const EngineError& failure) {
    auto error = Napi::Error::New(env, failure.what());
    error.Set("status", Napi::Number::New(env, failure.code));
    throw std::move(error);
  } catch (const std::exception& failure) {
    throw Napi::Error::New(env, failure.what());
  }
}

// Work that settles a promise. It keeps its call's arguments alive, since it borrows their memory.
class Job : public Napi::AsyncWorker {
 public:
  explicit Job(const Napi::CallbackInfo& call)
      : AsyncWorker(call.Env(), "ortolan"), deferred_(call.Env()) {
    for (size_t i = 0; i < call.Length(); ++i) {
      if (call[i].IsObject()) arguments_.push_back(Napi::Persistent(call[i].As<Napi::Object>()));
    }
  }

  Napi::Promise promise() const { return deferred_.Promise(); }

 private:
  virtual void Compute() = 0;        // On the thread pool.
  virtual Napi::Value Result() = 0;  // Afterwards, on the calling thread.

  void Execute() final {
    try {
      Compute();
    } catch (...) {
      failure_ = std::current_exception();
    }
  }

  void OnOK() final {
    try {
      deferred_.Resolve(Translating(Env(), [this] {
        if (failure_) std::rethrow_exception(failure_);
        return Result();
      }));
    } catch (const Napi::Error& error) {
      deferred_.Reject(error.Value());
    }
  }

  Napi::Promise::Deferred deferred_;
  std::vector<Napi::ObjectReference> arguments_;
  std::exception_ptr failure_;
};

// load(path or bytes, options)
class LoadJob final : public Job {
 public:
  explicit LoadJob(const Napi::CallbackInfo& call)
      : Job(call), options_(ImportSessionOptions(call[1].As<Napi::Object>())) {
    if (call[0].IsString()) {
      path_ = Text(call[0]);
    } else {
      const auto bytes = call[0].As<Napi::Uint8Array>();
      bytes_ = bytes.Data();
      size_ = bytes.ByteLength();
    }
  }

 private:
  void Compute() override {
    session_ = bytes_ ? Make<OrtSession>(Api().CreateSessionFromArray, Environment(), bytes_, size_,
                                         options_.get())
                      : Make<OrtSession>(Api().CreateSession, Environment(), path_.c_str(),
                                         options_.get());
  }

  Napi::Value Result() override {
    const OrtApi& api = Api();
    auto result = Napi::Object::New(Env());
    result.Set("inputs", Describe(api.SessionGetInputCount, api.SessionGetInputName,
                                  api.SessionGetInputTypeInfo));
    result.Set("outputs", Describe(api.SessionGetOutputCount, api.SessionGetOutputName,
                                   api.SessionGetOutputTypeInfo));

    const auto destroy = [](Napi::Env, Session* session) { delete session; };
    result.Set("handle",
               Napi::External<Session>::New(Env(), new Session(std::move(session_)), destroy));
    return result;
  }

  Napi::Array Describe(auto get_count, auto get_name, auto get_type) const {
    const auto count = Get<size_t>(get_count, session_.get());
    auto descriptions = Napi::Array::New(Env(), count);
    for (uint32_t i = 0; i < count; ++i) {
      const auto type = Make<OrtTypeInfo>(get_type, session_.get(), i);
      const auto* tensor =
          Get<const OrtTensorTypeAndShapeInfo*>(Api().CastTypeInfoToTensorInfo, type.get());

      auto description = Napi::Object::New(Env());
      description.Set("name", TakeString(Get<char*>(get_name, session_.get(), i, Allocator())));
      if (tensor) description.Set("tensor", ExportTensorType(Env(), tensor));
      descriptions.Set(i, description);
    }
    return descriptions;
  }

  Owned<OrtSessionOptions> options_;
  std::string path_;
  const uint8_t* bytes_ = nullptr;
  size_t size_ = 0;
  Session session_;
};

// The feeds or the fetches of a run, in the parallel arrays that the C API takes.
struct Bindings {
  explicit Bindings(const Napi::Array& bindings) {
    for (uint32_t i = 0; i < bindings.Length(); ++i) {
      const auto binding = bindings.Get(i).As<Napi::Object>();
      const Napi::Value tensor = binding.Get("tensor");
      texts.push_back(Text(binding.Get("name")));
      given.push_back(tensor.IsObject() ? ImportTensor(tensor.As<Napi::Object>()) : nullptr);
      values.push_back(given.back().get());
    }
    for (const std::string& text : texts) names.push_back(text.c_str());
  }

  std::vector<std::string> texts;
  std::vector<Owned<OrtValue>> given;  // Null where the engine allocates.
  std::vector<const char*> names;
  std::vector<OrtValue*> values;
};

// run(session, feeds, fetches, options)
class RunJob final : public Job {
 public:
  explicit RunJob(const Napi::CallbackInfo& call)
      : Job(call),
        session_(SessionOf(call[0])),
        feeds_(call[1].As<Napi::Array>()),
        fetches_(call[2].As<Napi::Array>()),
        options_(ImportRunOptions(call[3].As<Napi::Object>())),
        allocated_(fetches_.names.size()) {}

 private:
  void Compute() override {
    OrtStatus* status = Api().Run(session_.get(), options_.get(), feeds_.names.data(),
                                  feeds_.values.data(), feeds_.names.size(), fetches_.names.data(),
                                  fetches_.names.size(), fetches_.values.data());
    session_.reset();

    for (size_t i = 0; i < allocated_.size(); ++i) {
      if (!fetches_.given[i]) allocated_[i].reset(fetches_.values[i]);
    }
    Check(status);
  }

  Napi::Value Result() override {
    auto outputs = Napi::Array::New(Env(), allocated_.size());
    for (uint32_t i = 0; i < allocated_.size(); ++i) {
      outputs.Set(i, ExportValue(Env(), std::move(allocated_[i])));
    }
    return outputs;
  }

  Session session_;
  Bindings feeds_;
  Bindings fetches_;
  Owned<OrtRunOptions> options_;
  std::vector<Owned<OrtValue>> allocated_;
};

template <typename Kind>
Napi::Value Start(const Napi::CallbackInfo& call) {
  return Translating(call.Env(), [&] {
    auto* job = new Kind(call);  // A queued job deletes itself.
    job->Queue();
    return job->promise();
  });
}

Napi::Value EndProfiling(const Napi::CallbackInfo& call) {
  return Translating(call.Env(), [&] {
    char* path = Get<char*>(Api().SessionEndProfiling, SessionOf(call[0]).get(), Allocator());
    return Napi::String::New(call.Env(), TakeString(path));
  });
}

void ReleaseSession(const Napi::CallbackInfo& call) { SessionOf(call[0]).reset(); }

void Detach(const Napi::CallbackInfo& call) { call[0].As<Napi::ArrayBuffer>().Detach(); }

Napi::Object Initialize(Napi::Env env, Napi::Object exports) {
  exports.Set("load", Napi::Function::New(env, Start<LoadJob>));
  exports.Set("run", Napi::Function::New(env, Start<RunJob>));
  exports.Set("endProfiling", Napi::Function::New(env, EndProfiling));
  exports.Set("release", Napi::Function::New(env, ReleaseSession));
  exports.Set("detach", Napi::Function::New(env, Detach));
  return exports;
}

}  // namespace

NODE_API_MODULE(ortolan, Initialize)

}  // namespace ortolan::js
