// The fields of a protobuf message by their numbers, which is enough to read ONNX files and test
// data without their schema, and to extend a message.

#ifndef ORTOLAN_CLI_FORMATS_PROTO_MESSAGE_H_
#define ORTOLAN_CLI_FORMATS_PROTO_MESSAGE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ortolan::cli {

// A message split into its fields. It refers to the bytes that it was made from.
class Message {
 public:
  struct Field {
    uint64_t number;
    std::optional<int64_t> integer;  // Of a varint.
    std::string_view payload;        // Of any other field.
    std::string_view whole;          // With its tag and length.
  };

  explicit Message(std::string_view bytes);

  const std::vector<Field>& fields() const { return fields_; }
  bool Has(uint64_t number) const;

  // The last value of a field, or zero or nothing if it is absent.
  int64_t Integer(uint64_t number) const;
  std::string_view Bytes(uint64_t number) const;
  std::string String(uint64_t number) const { return std::string(Bytes(number)); }
  Message Child(uint64_t number) const { return Message(Bytes(number)); }

  // All the values of a repeated field, packed or not. Floats come as their bytes, end to end.
  std::vector<int64_t> Integers(uint64_t number) const;
  std::vector<std::string> Strings(uint64_t number) const;
  std::vector<Message> Children(uint64_t number) const;
  std::string Concatenated(uint64_t number) const;

 private:
  std::vector<Field> fields_;
};

// The encoding of a field that holds a string or a message.
std::string EncodeField(uint64_t number, std::string_view payload);

}  // namespace ortolan::cli

#endif  // ORTOLAN_CLI_FORMATS_PROTO_MESSAGE_H_
