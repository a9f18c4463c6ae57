#include "cli/data/array.h"

#include <charconv>
#include <cmath>
#include <cstring>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "cli/support/failure.h"
#include "cli/support/text.h"

namespace ortolan::cli {
namespace {

// Keeps every size in bits far from overflowing.
constexpr size_t kMostElements = SIZE_MAX / 256;

constexpr size_t kHighestRank = 64;  // As in NumPy and in the engine.

size_t BytesFor(const Element& element, size_t scalars) { return (scalars * element.bits + 7) / 8; }

template <typename Real>
std::string ShortestText(Real value) {
  char text[32];
  return {text, std::to_chars(text, text + sizeof text, value).ptr};
}

}  // namespace

std::string FormatShape(const Shape& shape) {
  return absl::StrCat("[", absl::StrJoin(shape, ","), "]");
}

size_t CountElements(const Shape& shape) {
  if (shape.size() > kHighestRank) {
    Fail(Exit::kFile, "rank ", shape.size(), " is above the limit of ", kHighestRank);
  }

  size_t count = 1;
  for (const int64_t dimension : shape) {
    if (dimension < 0 || __builtin_mul_overflow(count, dimension, &count) ||
        count > kMostElements) {
      Fail(Exit::kFile, "no tensor can have the shape ", FormatShape(shape));
    }
  }
  return count;
}

Array::Array(ElementType type, Shape shape)
    : element_(&ElementOf(type)),
      shape_(std::move(shape)),
      size_(CountElements(shape_) * element_->scalars()),
      bytes_(BytesFor(*element_, size_), '\0'),
      strings_(type == kString ? size_ : 0) {}

Array::Array(ElementType type, Shape shape, std::string_view bytes)
    : element_(&ElementOf(type)),
      shape_(std::move(shape)),
      size_(CountElements(shape_) * element_->scalars()),
      bytes_(bytes) {
  const size_t needed = BytesFor(*element_, size_);
  if (bytes.size() != needed) {
    Fail(Exit::kFile, Signature(), " takes ", Plural(needed, "byte"), ", and the data has ",
         FormatCount(bytes.size()));
  }
}

uint64_t Array::Bits(size_t index) const {
  const int bits = element_->bits;
  uint64_t pattern = 0;
  std::memcpy(&pattern, &bytes_[index * bits / 8], (bits + 7) / 8);

  // Moving the scalar to the top of the word and back drops its neighbours and extends its sign.
  pattern <<= 64 - bits - index * bits % 8;
  if (element_->family == Family::kSigned) return static_cast<int64_t>(pattern) >> (64 - bits);
  return pattern >> (64 - bits);
}

void Array::SetBits(size_t index, uint64_t pattern) {
  const int bits = element_->bits;
  char* place = &bytes_[index * bits / 8];
  if (bits >= 8) {
    std::memcpy(place, &pattern, bits / 8);
    return;
  }

  const size_t shift = index * bits % 8;
  const uint64_t mask = ((uint64_t{1} << bits) - 1) << shift;
  *place = static_cast<char>((*place & ~mask) | (pattern << shift & mask));
}

double Array::Number(size_t index) const {
  const uint64_t pattern = Bits(index);
  if (element_->is_floating()) return element_->Decode(pattern);
  if (element_->family == Family::kSigned) {
    return static_cast<double>(static_cast<int64_t>(pattern));
  }
  return static_cast<double>(pattern);
}

void Array::SetInteger(size_t index, uint64_t magnitude, bool negative) {
  const bool is_signed = element_->family == Family::kSigned;
  const int value_bits = element_->family == Family::kBoolean ? 1 : element_->bits - is_signed;
  const uint64_t highest = UINT64_MAX >> (64 - value_bits);
  const uint64_t lowest_magnitude = is_signed ? highest + 1 : 0;

  if (magnitude > (negative ? lowest_magnitude : highest)) {
    Fail(Exit::kFile, negative ? "-" : "", magnitude, " does not fit in ", element_->name);
  }
  SetBits(index, negative ? 0 - magnitude : magnitude);
}

void Array::SetNumber(size_t index, double value) {
  if (element_->is_floating()) {
    SetBits(index, element_->Encode(value));
    if (std::isfinite(Number(index)) == std::isfinite(value)) return;
  } else if (value == std::trunc(value) && std::abs(value) < 0x1p64) {
    SetInteger(index, static_cast<uint64_t>(std::abs(value)), value < 0);
    return;
  }
  Fail(Exit::kFile, ShortestText(value), " does not fit in ", element_->name);
}

void Array::SetText(size_t index, std::string_view text) {
  if (type() == kString) {
    strings_[index] = text;
    return;
  }

  // Integers are read as such, since a double holds only 53 bits of them.
  const bool negative = text.starts_with('-');
  const std::string_view digits = text.substr(negative ? 1 : 0);
  uint64_t magnitude = 0;
  double value = 0;
  if (!element_->is_floating() && absl::SimpleAtoi(digits, &magnitude)) {
    SetInteger(index, magnitude, negative);
  } else if (absl::SimpleAtod(text, &value)) {
    SetNumber(index, value);
  } else if (absl::EqualsIgnoreCase(text, "true") || absl::EqualsIgnoreCase(text, "false")) {
    SetNumber(index, absl::EqualsIgnoreCase(text, "true") ? 1 : 0);
  } else {
    Fail(Exit::kFile, Quote(Abbreviate(text, 40)), " is not a number");
  }
}

std::string Array::Text(size_t index) const {
  switch (element_->family) {
    case Family::kText:
      return Quote(strings_[index]);
    case Family::kBoolean:
      return Bits(index) != 0 ? "true" : "false";
    case Family::kSigned:
      return absl::StrCat(static_cast<int64_t>(Bits(index)));
    case Family::kUnsigned:
      return absl::StrCat(Bits(index));
    default:
      return element_->bits == 64 ? ShortestText(Number(index))
                                  : ShortestText(static_cast<float>(Number(index)));
  }
}

std::string Array::Signature() const { return absl::StrCat(element_->name, FormatShape(shape_)); }

Array Convert(const Array& source, ElementType type) {
  Array result(type, source.shape());
  if (source.type() == kString || type == kString || source.size() != result.size()) {
    Fail(Exit::kFile, "cannot convert ", source.element().name, " to ", result.element().name);
  }

  const bool between_integers = source.element().is_integer() && result.element().is_integer();
  for (size_t i = 0; i < source.size(); ++i) {
    if (between_integers) {
      result.SetText(i, source.Text(i));
    } else {
      result.SetNumber(i, source.Number(i));
    }
  }
  return result;
}

std::string Datum::Signature() const {
  switch (kind) {
    case Kind::kTensor:
      return tensor.Signature();
    case Kind::kSequence:
      return absl::StrCat("sequence of ", items.size());
    case Kind::kMap:
      return absl::StrCat("map of ", items[0].tensor.size());
    default:
      return "nothing";
  }
}

}  // namespace ortolan::cli
