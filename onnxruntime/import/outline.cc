#include "import/outline.h"

#include <algorithm>
#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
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
  uint32_t field;
  Kind to;
};

constexpr Path kPaths[] = {
    {Kind::kModel, 7, Kind::kGraph},      {Kind::kModel, 25, Kind::kFunction},
    {Kind::kFunction, 7, Kind::kNode},    {Kind::kGraph, 1, Kind::kNode},
    {Kind::kGraph, 5, Kind::kTensor},     {Kind::kNode, 5, Kind::kAttribute},
    {Kind::kAttribute, 5, Kind::kTensor}, {Kind::kAttribute, 6, Kind::kGraph},
};
constexpr uint32_t kSegmentField = 3;
constexpr uint32_t kRawDataField = 9;

// An attribute's floats, integers and strings.
constexpr bool IsListField(uint32_t field) { return field >= 7 && field <= 9; }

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
    protozero::pbf_writer writer(out);
    while (!rest.empty()) {
      const std::string_view before = rest;
      const auto [field, content] = TakeField(rest, depth);

      // A list holds no tensor, and in a tree ensemble has a field for each of millions of values.
      if (kind == Kind::kAttribute && IsListField(field)) {
        return out.append(before);
      }

      const Path* path = std::ranges::find(kPaths, std::pair(kind, field), [](const Path& each) {
        return std::pair(each.from, each.field);
      });
      const bool is_large = content.size() >= fewest_bytes_;
      if (is_large && path != std::end(kPaths)) {
        writer.add_message(field, Outline(path->to, content, depth + 1));
      } else if (is_large && kind == Kind::kTensor && field == kRawDataField) {
        writer.add_message(kSegmentField, SegmentOf(content));
      } else {
        out += before.substr(0, before.size() - rest.size());
      }
    }
    return out;
  }

  std::string SegmentOf(std::string_view payload) const {
    const uint64_t begin = payload.data() - file_.data();
    std::string segment;
    protozero::pbf_writer writer(segment);
    writer.add_uint64(1, begin);
    writer.add_uint64(2, begin + payload.size());
    return segment;
  }

  // Returns the next field's number, and its content if it has a length.
  std::pair<uint32_t, std::string_view> TakeField(std::string_view& rest, int depth) const try {
    protozero::pbf_reader reader(rest.data(), rest.size());
    reader.next();
    const uint32_t field = reader.tag();
    if (!reader.has_wire_type(protozero::pbf_wire_type::length_delimited)) {
      reader.skip();
      rest.remove_prefix(rest.size() - reader.length());
      return {field, {}};
    }

    // The reader would cut the length to 32 bits.
    const char* content = reader.data().data();
    const uint64_t length = protozero::decode_varint(&content, rest.data() + rest.size());
    rest.remove_prefix(content - rest.data());
    if (length > rest.size()) FailAsCutOff(rest, length - rest.size(), depth);
    rest.remove_prefix(length);
    return {field, {content, static_cast<size_t>(length)}};
  } catch (const protozero::end_of_buffer_exception&) {
    FailAsCutOff(rest, 1, depth);
  } catch (const protozero::exception&) {
    FailAsDamaged(rest);
  }

  [[noreturn]] void FailAsCutOff(std::string_view rest, uint64_t missing, int depth) const {
    // Nearly every model starts with its IR version, a number in field 1.
    constexpr char kFirstByte = protozero::tag_and_type(1, protozero::pbf_wire_type::varint);
    if (depth > 0 || file_[0] != kFirstByte) FailAsDamaged(rest);
    Fail(ErrorCode::kInvalidProtobuf, "the file is truncated: it ends after ", file_.size(),
         " bytes, and at least ", missing, " more are missing");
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
