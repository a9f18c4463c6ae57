#include "base/message.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>

namespace ortolan {
namespace {

// The length of the first character, or 0 if it is a control character or is not UTF-8.
size_t PrintableLength(std::string_view text) {
  const auto first = static_cast<uint8_t>(text[0]);
  if (first < 0x80) return first >= 0x20 && first != 0x7f ? 1 : 0;

  const size_t length = std::countl_one(first);
  if (length < 2 || length > 4 || length > text.size()) return 0;
  uint32_t code = first & (0x7f >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3f);
  }

  constexpr uint32_t kLeastByLength[] = {0, 0, 0xa0, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xd800 && code < 0xe000;
  return code >= kLeastByLength[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

}  // namespace

void AppendNumber(std::string& text, double number) {
  std::array<char, 32> digits{};
  std::snprintf(digits.data(), digits.size(), "%.8g", number);
  text += digits.data();
}

std::string JoinParts(std::initializer_list<MessagePart> parts) {
  std::string text;
  for (const MessagePart& part : parts) part.AppendTo(text);
  return text;
}

std::string Escaped(std::string_view text) {
  constexpr std::string_view kHexDigits = "0123456789abcdef";

  std::string escaped;
  while (!text.empty()) {
    const size_t length = PrintableLength(text);
    const auto byte = static_cast<uint8_t>(text[0]);
    if (length > 0) {
      escaped += text.substr(0, length);
    } else {
      escaped += {'\\', 'x', kHexDigits[byte >> 4], kHexDigits[byte & 15]};
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return escaped;
}

std::string Quoted(std::string_view name) {
  constexpr size_t kLongestName = 200;
  return '"' + Escaped(name.substr(0, kLongestName)) +
         (name.size() > kLongestName ? "...\"" : "\"");
}

}  // namespace ortolan
