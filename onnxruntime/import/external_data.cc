#include "import/external_data.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/os/files.h"
#include "onnx/onnx_pb.h"

namespace ortolan {
namespace {

uint64_t ParseSize(const onnx::StringStringEntryProto& entry) {
  const std::string& text = entry.value();
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) {
    Fail(ErrorCode::kInvalidGraph, "its external ", entry.key(), " ", Quoted(text), " is no size");
  }
  return number;
}

std::string_view WithoutDot(std::string_view path) {
  return path.substr(path.starts_with("./") ? 2 : 0);
}

bool IsInside(const std::string& path, const std::string& folder) {
  return !folder.empty() && path.starts_with(folder.ends_with('/') ? folder : folder + '/');
}

}  // namespace

Payload ExternalData::Find(const onnx::TensorProto& proto, size_t expected_bytes) {
  std::string location;
  uint64_t offset = 0;
  uint64_t length = 0;
  for (const onnx::StringStringEntryProto& entry : proto.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = ParseSize(entry);
    if (entry.key() == "length") length = ParseSize(entry);
  }
  if (length == 0) length = expected_bytes;

  try {
    const auto given = std::ranges::find_if(source_.external_files, [&](const auto& entry) {
      return WithoutDot(entry.first) == WithoutDot(location);
    });
    const bool is_given = given != source_.external_files.end();
    std::shared_ptr<const MappedFile> file = is_given ? nullptr : Open(location);
    const std::span<const std::byte> bytes = is_given ? given->second : file->bytes();
    if (offset > bytes.size() || length > bytes.size() - offset) {
      Fail(ErrorCode::kInvalidGraph, "the file is too short: it has ", bytes.size(),
           " bytes, and the tensor takes ", length, " from offset ", offset);
    }
    return {bytes.subspan(offset, length), std::move(file)};
  } catch (...) {
    RethrowWithContext(Message("external data ", Quoted(location)));
  }
}

// A model from the internet must not be able to read the user's other files. Hugging Face caches
// link both the model and its data into one folder elsewhere, so that folder is allowed too.
std::shared_ptr<const MappedFile> ExternalData::Open(const std::string& location) {
  std::shared_ptr<const MappedFile>& file = files_[location];
  if (file) return file;

  if (location.empty() || location.starts_with('/') || location.find('\0') != std::string::npos ||
      ("/" + location + "/").find("/../") != std::string::npos) {
    Fail(ErrorCode::kInvalidGraph, "the location must be a relative path without \"..\"");
  }
  if (source_.external_data_folder.empty()) {
    Fail("a model that is loaded from memory has no folder to look in; load it by its path");
  }

  const std::string path = os::RealPath(source_.external_data_folder + "/" + location);
  if (path.empty()) {
    Fail(ErrorCode::kNoSuchFile, "no such file is in ", Quoted(source_.external_data_folder));
  }

  const std::string model = source_.path.empty() ? "" : os::RealPath(source_.path);
  if (!IsInside(path, os::RealPath(source_.external_data_folder)) &&
      !IsInside(path, model.substr(0, model.rfind('/') + 1))) {
    Fail(ErrorCode::kInvalidGraph, "it links to ", Quoted(path), ", outside the model's folder");
  }
  return file = std::make_shared<const MappedFile>(path);
}

}  // namespace ortolan
