#include "capi/pairs.h"

#include "capi/boundary.h"

OrtKeyValuePairs::OrtKeyValuePairs(ortolan::capi::Entries initial) : entries(std::move(initial)) {
  ListEntries();
}

void OrtKeyValuePairs::ListEntries() {
  keys.clear();
  values.clear();
  for (const auto& [key, value] : entries) {
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
}

namespace ortolan::capi {
namespace {

void AddKeyValuePair(OrtKeyValuePairs& pairs, std::string_view key, std::string_view value) {
  if (key.empty()) return;
  pairs.entries[std::string(key)] = value;
  pairs.ListEntries();
}

void RemoveKeyValuePair(OrtKeyValuePairs& pairs, std::string_view key) {
  pairs.entries.erase(std::string(key));
  pairs.ListEntries();
}

const char* GetKeyValue(const OrtKeyValuePairs& pairs, std::string_view key) {
  return FindEntry(pairs.entries, key);
}

void GetKeyValuePairs(const OrtKeyValuePairs& pairs, const char* const*& keys,
                      const char* const*& values, size_t& count) {
  keys = pairs.keys.data();
  values = pairs.values.data();
  count = pairs.keys.size();
}

}  // namespace

const char* FindEntry(const Entries& entries, std::string_view key) {
  const auto entry = entries.find(key);
  return entry == entries.end() ? nullptr : entry->second.c_str();
}

void SetConfigEntry(Entries& entries, std::string_view key, std::string_view value) {
  constexpr size_t kLongestKey = 1024;
  constexpr size_t kLongestValue = 8192;

  if (key.empty() || key.size() > kLongestKey) {
    Fail("a configuration key has 1 to ", kLongestKey, " characters, and this has ", key.size());
  }
  if (value.size() > kLongestValue) {
    Fail("the value of ", Quoted(key), " is longer than ", kLongestValue, " characters");
  }
  entries[std::string(key)] = value;
}

void ServePairs(OrtApi& api) {
  ORTOLAN_SERVE_WITH(CreateKeyValuePairs, Create<OrtKeyValuePairs>);
  ORTOLAN_SERVE_WITH(ReleaseKeyValuePairs, Release<OrtKeyValuePairs>);
  ORTOLAN_SERVE(AddKeyValuePair);
  ORTOLAN_SERVE(RemoveKeyValuePair);
  ORTOLAN_SERVE(GetKeyValue);
  ORTOLAN_SERVE(GetKeyValuePairs);
}

}  // namespace ortolan::capi
