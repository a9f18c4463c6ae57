// Low-rank adapters: named tensors that a run adds to its inputs.
//
// An .onnx_adapter file is a FlatBuffer with the identifier "TORT":
//   Adapter   { int format_version, int adapter_version, int model_version, [Parameter] }
//   Parameter { string name, [int64] shape, int element_type, [byte] elements }

#include <cstring>
#include <fstream>

#include "capi/boundary.h"
#include "capi/session/run.h"
#include "capi/values/value.h"

struct OrtLoraAdapter {
  std::shared_ptr<const ortolan::capi::NamedValues> parameters;
};

namespace ortolan::capi {
namespace {

// Positions count bytes from the start of the file, and every read is checked.
class FlatReader {
 public:
  explicit FlatReader(std::string_view bytes) : bytes_(bytes) {}

  std::string_view Bytes(uint64_t position, uint64_t count) const {
    if (position > bytes_.size() || count > bytes_.size() - position) {
      Fail(ErrorCode::kFail, "the adapter is cut off or damaged");
    }
    return bytes_.substr(position, count);
  }

  template <typename T>
  T Number(uint64_t position) const {
    T number;
    const std::string_view bytes = Bytes(position, sizeof(T));
    bytes.copy(reinterpret_cast<char*>(&number), sizeof(T));
    return number;
  }

  uint64_t Follow(uint64_t position) const { return position + Number<uint32_t>(position); }

  // A table starts with the distance back to the list of its fields' offsets. 0 means absent.
  uint64_t Field(uint64_t table, uint64_t index) const {
    const uint64_t offsets = table - Number<int32_t>(table);
    const uint64_t entry = 4 + 2 * index;
    const uint16_t offset =
        entry < Number<uint16_t>(offsets) ? Number<uint16_t>(offsets + entry) : 0;
    return offset ? table + offset : 0;
  }

  int32_t IntField(uint64_t table, uint64_t index) const {
    const uint64_t field = Field(table, index);
    return field ? Number<int32_t>(field) : 0;
  }

  std::string_view ListField(uint64_t table, uint64_t index, uint64_t item_bytes) const {
    const uint64_t field = Field(table, index);
    if (!field) return Bytes(0, 0);
    return Bytes(Follow(field) + 4, Number<uint32_t>(Follow(field)) * item_bytes);
  }

  uint64_t PositionOf(std::string_view part) const { return part.data() - bytes_.data(); }

 private:
  std::string_view bytes_;
};

Tensor ReadParameter(const FlatReader& file, uint64_t table) {
  const std::string_view sizes = file.ListField(table, 1, sizeof(int64_t));
  Extents shape(sizes.size() / sizeof(int64_t));
  std::memcpy(shape.data(), sizes.data(), sizes.size());

  const ElementType type = ElementTypeFromOnnx(file.IntField(table, 2));
  const std::string_view elements = file.ListField(table, 3, 1);
  const Tensor view(type, ReadShape(shape.data(), shape.size(), type), elements.data());
  if (type == ElementType::kString || StoredBytes(view) != elements.size()) {
    Fail(ErrorCode::kFail, "an adapter's parameter ", view, " has ", elements.size(), " bytes");
  }
  return CopyValue(view).tensor();
}

void CreateLoraAdapterFromArray(const void* data, size_t length, OrtAllocator*,
                                OrtLoraAdapter*& out) {
  const FlatReader file(
      {Array(static_cast<const char*>(data), length, "adapter bytes").data(), length});
  if (file.Bytes(4, 4) != "TORT" || file.IntField(file.Follow(0), 0) != 1) {
    Fail(ErrorCode::kFail, "the data is not an adapter in version 1 of ONNX Runtime's format");
  }

  auto parameters = std::make_shared<NamedValues>();
  const std::string_view tables = file.ListField(file.Follow(0), 3, sizeof(uint32_t));
  for (size_t offset = 0; offset < tables.size(); offset += sizeof(uint32_t)) {
    const uint64_t table = file.Follow(file.PositionOf(tables) + offset);
    parameters->emplace_back(file.ListField(table, 0, 1), OrtValue{ReadParameter(file, table)});
  }
  out = new OrtLoraAdapter{std::move(parameters)};
}

void CreateLoraAdapter(const char& path, OrtAllocator* allocator, OrtLoraAdapter*& out) {
  std::ifstream file(&path, std::ios::binary);
  if (!file) Fail(ErrorCode::kNoSuchFile, "cannot open the adapter ", &path);

  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  CreateLoraAdapterFromArray(bytes.data(), bytes.size(), allocator, out);
}

void RunOptionsAddActiveLoraAdapter(OrtRunOptions& options, const OrtLoraAdapter& adapter) {
  options.adapters.push_back(adapter.parameters);
}

}  // namespace

void ServeAdapters(OrtApi& api) {
  ORTOLAN_SERVE(CreateLoraAdapter);
  ORTOLAN_SERVE(CreateLoraAdapterFromArray);
  ORTOLAN_SERVE_WITH(ReleaseLoraAdapter, Release<OrtLoraAdapter>);
  ORTOLAN_SERVE(RunOptionsAddActiveLoraAdapter);
}

}  // namespace ortolan::capi
