#include "cli/formats/numpy.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cli/formats/zip.h"
#include "cli/support/bytes.h"
#include "cli/support/text.h"

namespace ortolan::cli {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

// What the Python dictionary at the start of the file says:
//   {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
struct Header {
  bool big_endian = false;
  char family = 0;
  int width = 0;
  bool column_major = false;
  Shape shape;
};

// The dictionary from the value of `key` on.
std::string_view ValueOf(std::string_view dictionary, std::string_view key) {
  const size_t colon = dictionary.find(':', dictionary.find(key));
  if (colon == std::string_view::npos) Fail(Exit::kFile, "its header has no ", key);
  return absl::StripLeadingAsciiWhitespace(dictionary.substr(colon + 1));
}

void ParseDescription(std::string_view text, Header& header) {
  if (text.starts_with('[')) Fail(Exit::kFile, "it holds records; save each field as an array");
  text = text.substr(0, text.find_first_of("'\"", 1));
  if (text.size() >= 3 && text[2] == 'O') {
    Fail(Exit::kFile,
         "it holds pickled Python objects; save it with .astype(str) or a number type");
  }
  if (text.size() < 4 || !absl::SimpleAtoi(text.substr(3), &header.width) || header.width < 1) {
    Fail(Exit::kFile, "ONNX has no element type like NumPy's ", Abbreviate(text, 20), "'");
  }
  header.big_endian = text[1] == '>';
  header.family = text[2];
}

Header ParseHeader(std::string_view dictionary) {
  Header header;
  ParseDescription(ValueOf(dictionary, "descr"), header);
  header.column_major = ValueOf(dictionary, "fortran_order").starts_with("True");

  std::string_view tuple = ValueOf(dictionary, "shape");
  tuple = tuple.substr(0, tuple.find(')'));
  for (const auto size : absl::StrSplit(tuple, absl::ByAnyChar("(, L"), absl::SkipEmpty())) {
    if (!absl::SimpleAtoi(size, &header.shape.emplace_back())) {
      Fail(Exit::kFile, "its header has the dimension ", Quote(size));
    }
  }
  return header;
}

// Each string is `width` bytes (family S) or code points (family U), padded with zeros.
Array ReadStrings(const Header& header, ByteReader data) {
  const size_t unit = header.family == 'U' ? 4 : 1;
  const size_t count = CountElements(header.shape);
  if (count > data.rest().size() / unit / header.width) {
    Fail(Exit::kFile, "it is cut off: it lacks some of its ", Plural(count, "string"));
  }

  Array array(kString, header.shape);
  for (std::string& text : array.strings()) {
    if (unit == 1) text = data.Take(header.width);
    for (int i = 0; unit == 4 && i < header.width; ++i) {
      AppendUtf8(data.Unsigned(4, header.big_endian), text);
    }
    text.erase(text.find_last_not_of('\0') + 1);
  }
  return array;
}

Array ReadNumbers(const Header& header, std::string_view data) {
  Array array(ElementOfNumpy(header.family, header.width).type, header.shape, data);
  const int width = array.element().bits / 8;
  std::string& bytes = array.bytes();
  for (auto scalar = bytes.begin(); header.big_endian && scalar != bytes.end(); scalar += width) {
    std::reverse(scalar, scalar + width);
  }
  return array;
}

// `stored` has its first axis varying fastest.
Array ToRowMajor(const Array& stored) {
  const Shape& shape = stored.shape();
  const size_t count = CountElements(shape);
  const size_t width = stored.element().scalars() * stored.element().bits / 8;

  Array result(stored.type(), shape);
  for (size_t from = 0; from < count; ++from) {
    size_t to = 0;
    size_t rest = from;
    for (const int64_t dimension : shape) {
      to = to * dimension + rest % dimension;
      rest /= dimension;
    }

    if (stored.type() == kString) result.strings()[to] = stored.strings()[from];
    std::copy_n(&stored.bytes()[from * width], width, &result.bytes()[to * width]);
  }
  return result;
}

}  // namespace

Array ReadNpy(std::string_view bytes) {
  if (!bytes.starts_with(kMagic)) Fail(Exit::kFile, "it does not begin as a .npy file does");

  ByteReader reader(bytes, kMagic.size());
  const bool has_long_header = reader.Take(2)[0] > 1;
  const Header header = ParseHeader(reader.Take(reader.Unsigned(has_long_header ? 4 : 2)));

  const bool is_text = header.family == 'U' || header.family == 'S';
  const Array stored = is_text ? ReadStrings(header, reader) : ReadNumbers(header, reader.rest());
  return header.column_major ? ToRowMajor(stored) : stored;
}

std::vector<NamedDatum> ReadNpz(std::string_view bytes) {
  std::vector<NamedDatum> arrays;
  for (const ZipMember& member : ReadZip(bytes)) {
    const std::string name(absl::StripSuffix(member.name, ".npy"));
    arrays.push_back({name, InContext(member.name, [&] { return ReadNpy(member.contents); })});
  }
  return arrays;
}

std::string WriteNpy(const Array& array) {
  const Element& element = array.element();
  if (!NumpyHas(element)) {
    const ElementType integer = ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8;
    return WriteNpy(Convert(array, element.is_floating() ? kFloat32 : integer));
  }

  const std::string family(1, static_cast<char>(element.family));
  std::string header = absl::StrCat("{'descr': '<", family, element.scalars() * element.bits / 8,
                                    "', 'fortran_order': False, 'shape': (");
  for (const int64_t dimension : array.shape()) absl::StrAppend(&header, dimension, ",");
  header += ")}";

  // After the magic come the version and the header's length. The data starts at a multiple of 64.
  const size_t before_header = kMagic.size() + 4;
  header.append(63 - (before_header + header.size()) % 64, ' ') += '\n';
  const std::string version_and_length{1, 0, static_cast<char>(header.size()),
                                       static_cast<char>(header.size() >> 8)};
  return absl::StrCat(kMagic, version_and_length, header, array.bytes());
}

}  // namespace ortolan::cli
