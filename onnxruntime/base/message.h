// Joins strings, numbers, lists and our own types into text, with little code at the call site.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>

namespace ortolan {

void AppendNumber(std::string& text, double number);

// Lists read "[1,2,3]". Any other type needs a ToString in its namespace.
template <typename T>
void AppendPart(std::string& text, const T& part) {
  if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    text += std::string_view(part);
  } else if constexpr (std::is_integral_v<T>) {
    text += std::to_string(part);
  } else if constexpr (std::is_floating_point_v<T>) {
    AppendNumber(text, part);
  } else if constexpr (requires { part.begin(); }) {
    const char* separator = "";
    text += '[';
    for (const auto& item : part) {
      text += separator;
      AppendPart(text, item);
      separator = ",";
    }
    text += ']';
  } else {
    text += ToString(part);
  }
}

// A reference to something printable. Nothing is formatted until the parts are joined.
class MessagePart {
 public:
  MessagePart(const char* literal)
      : part_(literal), append_([](std::string& text, const void* part) {
          text += static_cast<const char*>(part);
        }) {}

  template <typename T>
  MessagePart(const T& printable)
      : part_(&printable), append_([](std::string& text, const void* part) {
          AppendPart(text, *static_cast<const T*>(part));
        }) {}

  void AppendTo(std::string& text) const { append_(text, part_); }

 private:
  const void* part_;
  void (*append_)(std::string&, const void*);
};

std::string JoinParts(std::initializer_list<MessagePart> parts);

template <typename... Parts>
std::string Message(const Parts&... parts) {
  return JoinParts({parts...});
}

// With control characters, and bytes that are not UTF-8, written as \x1b.
std::string Escaped(std::string_view text);

// A name from a model in double quotes, shortened and escaped.
std::string Quoted(std::string_view name);

}  // namespace ortolan
