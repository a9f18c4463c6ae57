#include "capi/fixture.h"

#include <dlfcn.h>

#include <cstdlib>
#include <fstream>

namespace capi_test {

void* Export(const char* name) {
  const char* other = std::getenv("ORTOLAN_TEST_LIBRARY");
  void* library = dlopen(other ? other : ORTOLAN_LIBRARY, RTLD_NOW);
  if (!library) throw std::runtime_error(dlerror());
  return dlsym(library, name);
}

const OrtApi* Table() {
  return reinterpret_cast<decltype(&OrtGetApiBase)>(Export("OrtGetApiBase"))()->GetApi(
      ORT_API_VERSION);
}

std::string ReadFile(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

Fixture::~Fixture() {
  if (!folder_.empty()) std::filesystem::remove_all(folder_);
}

OrtErrorCode Fixture::Code(OrtStatus* status) const {
  const std::shared_ptr<OrtStatus> owner(status, api->ReleaseStatus);
  return status ? api->GetErrorCode(status) : ORT_OK;
}

std::string Fixture::Message(OrtStatus* status) const {
  const std::shared_ptr<OrtStatus> owner(status, api->ReleaseStatus);
  return status ? api->GetErrorMessage(status) : "";
}

Session Fixture::Load(const std::string& text) const {
  const std::string model = Serialize(text);
  return {runtime, model.data(), model.size(), options};
}

Value Fixture::Tensor(const Floats& elements, Shape shape) const {
  if (shape.empty()) shape = {std::ssize(elements)};
  Value tensor = runtime.Allocate(kFloat, shape);
  std::copy(elements.begin(), elements.end(), tensor.data<float>());
  return tensor;
}

OrtStatus* Fixture::Run(const Session& session, const Value& x, OrtValue** y,
                        const OrtRunOptions* run_options) const {
  const char* input_name = "x";
  const char* output_name = "y";
  const OrtValue* input = x.get();
  return api->Run(session.get(), run_options, &input_name, &input, 1, &output_name, 1, y);
}

Floats Fixture::Apply(const Session& session, const Floats& x,
                      const OrtRunOptions* run_options) const {
  OrtValue* y = nullptr;
  api.Check(Run(session, Tensor(x), &y, run_options));
  return Elements(Value(api, y));
}

std::shared_ptr<OrtRunOptions> Fixture::RunOptions() const {
  return api.Create(api->ReleaseRunOptions, api->CreateRunOptions);
}

std::shared_ptr<OrtMemoryInfo> Fixture::CpuMemory() const {
  return api.Create(api->ReleaseMemoryInfo, api->CreateCpuMemoryInfo, OrtDeviceAllocator,
                    OrtMemTypeDefault);
}

const std::filesystem::path& Fixture::folder() {
  if (folder_.empty()) {
    std::string pattern = testing::TempDir() + "ortolan-XXXXXX";
    if (!mkdtemp(pattern.data())) throw std::runtime_error("cannot create " + pattern);
    folder_ = pattern;
  }
  return folder_;
}

}  // namespace capi_test
