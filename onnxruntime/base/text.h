// The element of a string tensor.
#pragma once

#include <algorithm>
#include <list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/memory/charge.h"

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
  friend class TextPool;

  const std::string* characters_ = nullptr;
};

// Keeps the characters of new strings. It is not thread-safe.
class TextPool {
 public:
  // The string is made in its place, of one or two parts.
  Text Add(std::string_view head, std::string_view tail = {}) {
    if (blocks_.empty() || blocks_.back().IsFull()) AddBlock();
    TextBlock& block = blocks_.back();
    const size_t size = head.size() + tail.size();
    if (size >= kLeastCountedSize) block.charge.AddIfCounted(size);
    bytes_ += sizeof(std::string) + size;

    if (tail.empty()) return Text(&block.strings.emplace_back(head));

    std::string& characters = block.strings.emplace_back(size, '\0');
    std::ranges::copy(tail, std::ranges::copy(head, characters.begin()).out);
    return Text(&characters);
  }

  size_t bytes() const { return bytes_; }

  // Whether all these strings are in the pool, and make up at least half of it.
  bool IsMostly(std::span<const Text> texts) const;

  // Takes over the other's strings, which stay where they are.
  void Absorb(TextPool& other) {
    blocks_.splice(blocks_.begin(), other.blocks_);
    bytes_ += std::exchange(other.bytes_, 0);
  }

  void Clear() {
    blocks_.clear();
    bytes_ = 0;
  }

  // As for Storage.
  void Disown() {
    for (TextBlock& block : blocks_) block.charge.Clear();
  }

 private:
  // A shorter string lies within its std::string.
  static constexpr size_t kLeastCountedSize = 16;

  // It never grows, so its strings stay where they are.
  struct TextBlock {
    bool IsFull() const { return strings.size() == strings.capacity(); }

    std::vector<std::string> strings;
    Charge charge;
  };

  void AddBlock() {
    constexpr size_t kGrowth = 4;
    constexpr size_t kLargestBlock = 1024;
    const size_t last = blocks_.empty() ? 1 : blocks_.back().strings.capacity();
    const size_t count = std::min(kGrowth * last, kLargestBlock);

    TextBlock block;
    block.charge.AddIfCounted(count * sizeof(std::string));
    block.strings.reserve(count);
    blocks_.push_back(std::move(block));
  }

  std::list<TextBlock> blocks_;
  size_t bytes_ = 0;
};

}  // namespace ortolan
