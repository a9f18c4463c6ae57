// Lists of keys and values: configuration entries, provider options, statistics.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace ortolan::capi {

using Entries = std::map<std::string, std::string, std::less<>>;

// Null if the key is absent.
const char* FindEntry(const Entries& entries, std::string_view key);

// Fails on a key or value that is longer than the ABI allows for configuration.
void SetConfigEntry(Entries& entries, std::string_view key, std::string_view value);

}  // namespace ortolan::capi

struct OrtKeyValuePairs {
  explicit OrtKeyValuePairs(ortolan::capi::Entries initial = {});
  OrtKeyValuePairs(const OrtKeyValuePairs&) = delete;

  void ListEntries();

  ortolan::capi::Entries entries;

  // The same strings as the two arrays that callers read.
  std::vector<const char*> keys;
  std::vector<const char*> values;
};
