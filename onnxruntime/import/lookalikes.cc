#include "import/lookalikes.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "base/error.h"

namespace ortolan {
namespace {

using namespace std::string_view_literals;

struct Lookalike {
  std::string_view mark;
  std::string_view meaning;
  size_t offset = 0;
};

constexpr std::string_view kWebPage = "an HTML page; the download probably saved a web page";
constexpr std::string_view kPickle =
    "a Python pickle, such as a PyTorch checkpoint; export it to ONNX first";

// The mark may follow white space and a byte-order mark, and be in either case.
constexpr Lookalike kTextLookalikes[] = {
    {"version https://git-lfs", "a Git LFS pointer; fetch the model with `git lfs pull`"},
    {"<!", kWebPage},
    {"<html", kWebPage},
    {"<head", kWebPage},
    {"<?xml", "an XML document"},
    {"{", "JSON text"},
};

constexpr Lookalike kBinaryLookalikes[] = {
    {"PK\x03\x04", "a zip archive, such as a PyTorch checkpoint; export it to ONNX first"},
    {"\x80\x02", kPickle},
    {"\x80\x04\x95", kPickle},
    {"\x80\x05\x95", kPickle},
    {"\x1f\x8b", "a gzip archive; unpack it first"},
    {"GGUF", "a GGUF model"},
    {"\x89HDF", "an HDF5 file, such as a Keras model; export it to ONNX first"},
    {"ORTM", "a model in ONNX Runtime's .ort format; use the .onnx file it was made from", 4},
    {"TFL3", "a TensorFlow Lite model", 4},
    {"\0\0{\""sv, "a safetensors file, which holds weights but no graph", 6},
};

[[noreturn]] void Refuse(const Lookalike& kind) {
  Fail(ErrorCode::kInvalidProtobuf, "it is not an ONNX model but ", kind.meaning);
}

}  // namespace

void RefuseLookalikes(std::string_view file) {
  for (const Lookalike& kind : kBinaryLookalikes) {
    if (file.size() > kind.offset && file.substr(kind.offset).starts_with(kind.mark)) Refuse(kind);
  }

  const std::string_view text =
      absl::StripLeadingAsciiWhitespace(absl::StripPrefix(file, "\xef\xbb\xbf"));
  for (const Lookalike& kind : kTextLookalikes) {
    if (absl::StartsWithIgnoreCase(text, kind.mark)) Refuse(kind);
  }
}

}  // namespace ortolan
