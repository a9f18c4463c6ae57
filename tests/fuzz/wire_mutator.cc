// Mutates a protobuf message field by field, so that its lengths stay right and most mutants get
// past the parser. It needs no schema: whatever splits into fields is taken for a message.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <protozero/buffer_string.hpp>
#include <protozero/pbf_reader.hpp>
#include <random>
#include <string>
#include <string_view>
#include <vector>

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

namespace {

enum WireType : uint8_t { kVarint = 0, kDelimited = 2 };

struct Field {
  uint64_t tag = 0;
  uint64_t number = 0;       // Of a varint.
  std::string bytes;         // Of any other field that is not a message.
  std::vector<Field> parts;  // Of a message.
};
using Fields = std::vector<Field>;

// Empty if the bytes are no message.
Fields Split(std::string_view bytes) try {
  Fields fields;
  for (protozero::pbf_reader reader(bytes.data(), bytes.size()); reader.next();) {
    Field& field = fields.emplace_back(Field{reader.tag_and_type()});
    if ((field.tag & 7) == kVarint) {
      field.number = reader.get_uint64();
    } else if ((field.tag & 7) == kDelimited) {
      const std::string content = reader.get_bytes();
      field.parts = Split(content);
      if (field.parts.empty()) field.bytes = content;
    } else {
      const char* content = reader.data().data();
      reader.skip();
      field.bytes.assign(content, reader.data().data());
    }
  }
  return fields;
} catch (const protozero::exception&) {
  return {};
}

std::string Joined(const Fields& fields) {
  std::string out;
  for (const Field& field : fields) {
    const std::string content = field.bytes + Joined(field.parts);
    protozero::add_varint_to_buffer(&out, field.tag);
    if ((field.tag & 7) == kVarint) protozero::add_varint_to_buffer(&out, field.number);
    if ((field.tag & 7) == kDelimited) protozero::add_varint_to_buffer(&out, content.size());
    out += content;
  }
  return out;
}

struct Place {
  Field& field() const { return (*siblings)[index]; }

  Fields* siblings;
  size_t index;
  uint64_t path;  // A hash of the tags from the top down, which stands for the field's meaning.
};

void ListPlaces(Fields& fields, uint64_t path, std::vector<Place>& places) {
  for (size_t index = 0; index < fields.size(); ++index) {
    places.push_back({&fields, index, path * 1009 + fields[index].tag});
    ListPlaces(fields[index].parts, places.back().path, places);
  }
}

void ChangeValue(Field& field, std::minstd_rand& random) {
  constexpr int64_t kEdges[] = {-1, -2, 64, 65, 1000, 1 << 20, INT32_MAX, INT64_MAX, INT64_MIN};
  if ((field.tag & 7) == kVarint) {
    field.number = random() % 4 == 0 ? kEdges[random() % std::size(kEdges)]
                                     : random() % (random() % 2 == 0 ? 5 : 29);
  } else if (!field.bytes.empty()) {
    const size_t size = field.bytes.size();
    LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(field.bytes.data()), size, size);
  }
}

// Changes one field, or gives it the company or the value of one of its kind from `donor`.
void Mutate(Fields& message, Fields donor, bool must_borrow, std::minstd_rand& random) {
  std::vector<Place> places;
  std::vector<Place> others;
  ListPlaces(message, 0, places);
  ListPlaces(donor, 0, others);
  if (places.empty()) return;

  const Place place = places[random() % places.size()];
  const auto position = place.siblings->begin() + place.index;
  const unsigned choice = random() % (must_borrow ? 2 : 6);
  std::erase_if(others, [&](const Place& other) { return other.path != place.path; });

  if (choice < 2 && !others.empty()) {
    const Field& other = others[random() % others.size()].field();
    *(choice == 0 ? position : place.siblings->insert(position, Field())) = other;
  } else if (choice == 2) {
    place.siblings->erase(position);
  } else if (choice == 3 && (position->tag & 7) == kDelimited) {
    *position = {position->tag};
  } else {
    ChangeValue(*position, random);
  }
}

Fields SplitBytes(const uint8_t* data, size_t size) {
  return Split({reinterpret_cast<const char*>(data), size});
}

// Returns the size, or 0 if it does not fit.
size_t Store(const Fields& message, uint8_t* data, size_t room) {
  const std::string bytes = Joined(message);
  if (bytes.size() > room) return 0;
  std::memcpy(data, bytes.data(), bytes.size());
  return bytes.size();
}

}  // namespace

// A share of the mutations still work on plain bytes, for the parser's sake.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  std::minstd_rand random(seed);
  Fields message = SplitBytes(data, size);
  if (message.empty() || random() % 8 == 0) return LLVMFuzzerMutate(data, size, room);

  Mutate(message, message, /*must_borrow=*/false, random);
  return Store(message, data, room);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* first, size_t first_size,
                                            const uint8_t* second, size_t second_size, uint8_t* out,
                                            size_t room, unsigned seed) {
  std::minstd_rand random(seed);
  Fields message = SplitBytes(first, first_size);
  Mutate(message, SplitBytes(second, second_size), /*must_borrow=*/true, random);
  return Store(message, out, room);
}
