#include "import/outline.h"

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "base/error.h"
#include "import/limits.h"
#include "import/lookalikes.h"
#include "onnx/onnx_pb.h"

namespace ortolan {
namespace {

// The messages on the way to a tensor, and the fields that lead from one to the next.
enum class Kind : uint8_t { kModel, kFunction, kGraph, kNode, kAttribute, kTensor };

struct Path {
  Kind from;
  uint64_t field;
  Kind to;
};

constexpr Path kPaths[] = {
    {Kind::kModel, 7, Kind::kGraph},      {Kind::kModel, 25, Kind::kFunction},
    {Kind::kFunction, 7, Kind::kNode},    {Kind::kGraph, 1, Kind::kNode},
    {Kind::kGraph, 5, Kind::kTensor},     {Kind::kNode, 5, Kind::kAttribute},
    {Kind::kAttribute, 5, Kind::kTensor}, {Kind::kAttribute, 6, Kind::kGraph},
};
constexpr uint64_t kSegmentField = 3;
constexpr uint64_t kRawDataField = 9;

// An attribute's floats, integers and strings.
constexpr bool IsListField(uint64_t field) { return field >= 7 && field <= 9; }

enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

void WriteVarint(std::string& out, uint64_t number) {
  for (; number >= 0x80; number >>= 7) out += static_cast<char>(number | 0x80);
  out += static_cast<char>(number);
}

void WriteDelimited(std::string& out, uint64_t field, std::string_view content) {
  WriteVarint(out, field << 3 | kDelimited);
  WriteVarint(out, content.size());
  out += content;
}

class Outliner {
 public:
  // It looks only into fields of at least `fewest_bytes`.
  Outliner(std::span<const std::byte> model, size_t fewest_bytes)
      : file_(reinterpret_cast<const char*>(model.data()), model.size()),
        fewest_bytes_(fewest_bytes) {}

  std::string OutlineModel() const {
    if (file_.empty()) Fail(ErrorCode::kInvalidProtobuf, "the file is empty");
    RefuseLookalikes(file_);
    return Outline(Kind::kModel, file_, 0);
  }

 private:
  std::string Outline(Kind kind, std::string_view rest, int depth) const {
    if (depth > kDeepestMessage) {
      Fail(ErrorCode::kInvalidProtobuf, "its bodies nest more than ", kDeepestBodies, " deep");
    }

    std::string out;
    while (!rest.empty()) {
      const std::string_view before = rest;
      const uint64_t tag = ReadVarint(rest, depth);
      const uint64_t field = tag >> 3;
      const std::string_view content = ReadContent(tag, rest, depth);

      // A list holds no tensor, and in a tree ensemble has a field for each of millions of values.
      if (kind == Kind::kAttribute && IsListField(field)) {
        return out.append(before);
      }

      const Path* path = std::ranges::find_if(
          kPaths, [&](const Path& each) { return each.from == kind && each.field == field; });
      const bool is_large = content.size() >= fewest_bytes_;
      if (is_large && path != std::end(kPaths)) {
        WriteDelimited(out, field, Outline(path->to, content, depth + 1));
      } else if (is_large && kind == Kind::kTensor && field == kRawDataField) {
        WriteDelimited(out, kSegmentField, SegmentOf(content));
      } else {
        out += before.substr(0, before.size() - rest.size());
      }
    }
    return out;
  }

  std::string SegmentOf(std::string_view payload) const {
    const uint64_t begin = payload.data() - file_.data();
    std::string segment;
    WriteVarint(segment, 1 << 3 | kVarint);
    WriteVarint(segment, begin);
    WriteVarint(segment, 2 << 3 | kVarint);
    WriteVarint(segment, begin + payload.size());
    return segment;
  }

  std::string_view ReadContent(uint64_t tag, std::string_view& rest, int depth) const {
    if (tag >> 3 == 0) FailAsDamaged(rest);
    switch (tag & 7) {
      case kVarint:
        ReadVarint(rest, depth);
        return {};
      case kFixed64:
        return Take(rest, 8, depth);
      case kFixed32:
        return Take(rest, 4, depth);
      case kDelimited:
        return Take(rest, ReadVarint(rest, depth), depth);
      default:
        FailAsDamaged(rest);
    }
  }

  uint64_t ReadVarint(std::string_view& rest, int depth) const {
    uint64_t number = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<uint8_t>(Take(rest, 1, depth)[0]);
      number |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return number;
    }
    FailAsDamaged(rest);
  }

  std::string_view Take(std::string_view& rest, uint64_t length, int depth) const {
    if (length > rest.size()) {
      // Nearly every model starts with its IR version, field 1.
      if (depth > 0 || file_[0] != (1 << 3 | kVarint)) FailAsDamaged(rest);
      Fail(ErrorCode::kInvalidProtobuf, "the file is truncated: it ends after ", file_.size(),
           " bytes, and at least ", length - rest.size(), " more are missing");
    }
    const std::string_view taken = rest.substr(0, length);
    rest.remove_prefix(length);
    return taken;
  }

  [[noreturn]] void FailAsDamaged(std::string_view rest) const {
    Fail(ErrorCode::kInvalidProtobuf, "it is damaged or not an ONNX model: the protobuf encoding ",
         "breaks at byte ", rest.data() - file_.data());
  }

  std::string_view file_;
  size_t fewest_bytes_;
};

}  // namespace

void ParseOutline(std::span<const std::byte> bytes, onnx::ModelProto& model) {
  if (model.ParseFromString(Outliner(bytes, kFewestBytesLeftInPlace).OutlineModel())) return;

  // protobuf does not say why. A look into the small fields too may.
  Outliner(bytes, 1).OutlineModel();
  Fail(ErrorCode::kInvalidProtobuf, "it is damaged or not an ONNX model: protobuf cannot parse it");
}

}  // namespace ortolan
