#include "base/message.h"

#include <array>
#include <cstdio>

namespace ortolan {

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

std::string Quoted(std::string_view name) {
  constexpr size_t kLongestName = 200;
  constexpr std::string_view kHexDigits = "0123456789abcdef";

  std::string text = "\"";
  for (const unsigned char letter : name.substr(0, kLongestName)) {
    if (letter < 0x20 || letter == 0x7f) {
      text += {'\\', 'x', kHexDigits[letter >> 4], kHexDigits[letter & 15]};
    } else {
      text += static_cast<char>(letter);
    }
  }
  if (name.size() > kLongestName) text += "...";
  return text + '"';
}

}  // namespace ortolan
