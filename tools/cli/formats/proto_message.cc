#include "cli/formats/proto_message.h"

#include <algorithm>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "cli/support/failure.h"

namespace ortolan::cli {
namespace {

[[noreturn]] void FailAsNoMessage(const protozero::exception& cause) {
  Fail(Exit::kFile, "it is cut off, damaged or not a protobuf message: ", cause.what());
}

Message::Field ReadField(protozero::pbf_reader& reader) {
  const auto position = [&] { return reader.data().data(); };
  const char* start = position();
  reader.next();

  Message::Field field{.number = reader.tag()};
  if (reader.has_wire_type(protozero::pbf_wire_type::varint)) {
    field.integer = reader.get_int64();
  } else if (reader.has_wire_type(protozero::pbf_wire_type::length_delimited)) {
    const protozero::data_view payload = reader.get_view();
    field.payload = {payload.data(), payload.size()};
  } else {
    const char* payload = position();
    reader.skip();
    field.payload = {payload, position()};
  }
  field.whole = {start, position()};
  return field;
}

}  // namespace

Message::Message(std::string_view bytes) try {
  for (protozero::pbf_reader reader(bytes.data(), bytes.size()); reader;) {
    fields_.push_back(ReadField(reader));
  }
} catch (const protozero::exception& cause) {
  FailAsNoMessage(cause);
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

std::vector<int64_t> Message::Integers(uint64_t number) const try {
  std::vector<int64_t> values;
  for (const Field& field : fields_) {
    if (field.number != number) continue;
    if (field.integer) values.push_back(*field.integer);

    const char* end = field.payload.data() + field.payload.size();
    for (const char* packed = field.payload.data(); packed != end;) {
      values.push_back(static_cast<int64_t>(protozero::decode_varint(&packed, end)));
    }
  }
  return values;
} catch (const protozero::exception& cause) {
  FailAsNoMessage(cause);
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
  std::string field;
  protozero::pbf_writer(field).add_bytes(number, payload.data(), payload.size());
  return field;
}

}  // namespace ortolan::cli
