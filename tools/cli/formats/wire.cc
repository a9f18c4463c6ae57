#include "cli/formats/wire.h"

#include <algorithm>

#include "cli/support/bytes.h"

namespace ortolan::cli {
namespace {

using Encoding = Message::Field::Encoding;

uint64_t ReadVarint(ByteReader& reader) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const uint64_t byte = reader.Unsigned(1);
    value |= (byte & 0x7F) << shift;
    if (byte < 0x80) return value;
  }
  Fail(Exit::kFile, "it is not a protobuf message: a number has over ten bytes");
}

std::string EncodeVarint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

Message::Field ReadField(ByteReader& reader) {
  const std::string_view start = reader.rest();
  const uint64_t tag = ReadVarint(reader);
  Message::Field field{.number = tag >> 3, .encoding = static_cast<Encoding>(tag & 7)};

  switch (field.encoding) {
    case Encoding::kVarint:
      field.integer = ReadVarint(reader);
      break;
    case Encoding::kFixed64:
      field.payload = reader.Take(8);
      break;
    case Encoding::kFixed32:
      field.payload = reader.Take(4);
      break;
    case Encoding::kBytes:
      field.payload = reader.Take(ReadVarint(reader));
      break;
    default:
      Fail(Exit::kFile, "it is not a protobuf message: a field has wire type ", tag & 7);
  }
  if (field.number == 0) Fail(Exit::kFile, "it is not a protobuf message: a field has number 0");

  field.whole = start.substr(0, start.size() - reader.rest().size());
  return field;
}

}  // namespace

Message::Message(std::string_view bytes) {
  for (ByteReader reader(bytes); !reader.done();) fields_.push_back(ReadField(reader));
}

bool Message::Has(uint64_t number) const {
  return std::ranges::find(fields_, number, &Field::number) != fields_.end();
}

int64_t Message::Integer(uint64_t number) const {
  const std::vector<int64_t> values = Integers(number);
  return values.empty() ? 0 : values.back();
}

std::string_view Message::Bytes(uint64_t number) const {
  const auto last = std::ranges::find(fields_.rbegin(), fields_.rend(), number, &Field::number);
  return last == fields_.rend() ? std::string_view() : last->payload;
}

std::vector<int64_t> Message::Integers(uint64_t number) const {
  std::vector<int64_t> values;
  for (const Field& field : fields_) {
    if (field.number != number) continue;
    if (field.encoding == Encoding::kVarint) values.push_back(static_cast<int64_t>(field.integer));
    for (ByteReader packed(field.payload); !packed.done();) {
      values.push_back(static_cast<int64_t>(ReadVarint(packed)));
    }
  }
  return values;
}

std::vector<std::string> Message::Strings(uint64_t number) const {
  std::vector<std::string> values;
  for (const Field& field : fields_) {
    if (field.number == number) values.emplace_back(field.payload);
  }
  return values;
}

std::vector<Message> Message::Children(uint64_t number) const {
  std::vector<Message> values;
  for (const Field& field : fields_) {
    if (field.number == number) values.emplace_back(field.payload);
  }
  return values;
}

std::string Message::Concatenated(uint64_t number) const {
  std::string bytes;
  for (const Field& field : fields_) {
    if (field.number == number) bytes += field.payload;
  }
  return bytes;
}

std::string EncodeField(uint64_t number, std::string_view payload) {
  const uint64_t tag = number << 3 | static_cast<uint64_t>(Encoding::kBytes);
  return absl::StrCat(EncodeVarint(tag), EncodeVarint(payload.size()), payload);
}

}  // namespace ortolan::cli
