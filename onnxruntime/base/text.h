// The element of a string tensor.
#pragma once

#include <algorithm>
#include <forward_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ortolan {

// A handle to characters that live elsewhere: in an input, in a constant, or in the pool of the
// current run. It is copied like a number and all zero bits are the empty string, so operators that
// move data need no case for strings.
class Text {
 public:
  Text() = default;
  explicit Text(const std::string* characters) : characters_(characters) {}

  std::string_view view() const { return characters_ ? *characters_ : std::string_view(); }

  friend bool operator==(Text a, Text b) { return a.view() == b.view(); }
  friend bool operator<(Text a, Text b) { return a.view() < b.view(); }
  friend std::string ToString(Text text) { return std::string(text.view()); }

 private:
  const std::string* characters_ = nullptr;
};

// Keeps the characters of new strings. It is not thread-safe.
class TextPool {
 public:
  // The string is made in its place, of one or two parts.
  Text Add(std::string_view head, std::string_view tail = {}) {
    if (blocks_.empty() || blocks_.front().size() == blocks_.front().capacity()) AddBlock();
    std::string& characters = blocks_.front().emplace_back(head);
    if (!tail.empty()) characters += tail;
    return Text(&characters);
  }

  void Clear() { blocks_.clear(); }

 private:
  // A block never grows, so its strings stay where they are.
  void AddBlock() {
    constexpr size_t kLargestBlock = 1024;
    const size_t last = blocks_.empty() ? 1 : blocks_.front().size();
    blocks_.emplace_front().reserve(std::min(2 * last, kLargestBlock));
  }

  std::forward_list<std::vector<std::string>> blocks_;
};

}  // namespace ortolan
