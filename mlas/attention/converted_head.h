// Converts the keys and values of a head for attention in narrow integers, once for all the tiles
// of queries that a worker takes through it.

#pragma once

#include "mlas/attention/attention_kernels.h"

namespace ortolan::mlas {

// It lies at the start of its own scratch.
class HeadConverter {
 public:
  // A whole number of cache lines.
  static size_t Floats(const Attention& attention);

  explicit HeadConverter(const Attention& attention);

  // The first `key_count` keys and values of `tile`, whose head has this number. Null if they do
  // not suit the arithmetic.
  const ConvertedHead* Convert(size_t head, size_t key_count, const AttentionTile& tile);

 private:
  struct Layout;

  bool ConvertKeys(const AttentionTile& tile, const Layout& layout);
  bool ConvertValues(const AttentionTile& tile, const Layout& layout);

  std::byte* At(size_t offset) { return reinterpret_cast<std::byte*>(this) + offset; }

  const Attention& attention_;
  ConvertedHead converted_;
  size_t head_ = SIZE_MAX;
  bool is_fit_ = false;
};

}  // namespace ortolan::mlas
