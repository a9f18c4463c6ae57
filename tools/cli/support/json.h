// JSON documents. A thin front for nlohmann::json, which takes seconds to compile wherever it is
// included.

#ifndef ORTOLAN_CLI_SUPPORT_JSON_H_
#define ORTOLAN_CLI_SUPPORT_JSON_H_

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ortolan::cli {

// A handle: copies, and the members read from a document, refer to the same data.
class Json {
 public:
  enum class Kind { kNull, kBoolean, kInteger, kReal, kText, kList, kObject };
  using Member = std::pair<std::string, Json>;

  Json();
  Json(bool value);
  Json(int64_t value);
  Json(uint64_t value);
  Json(const char* text);
  Json(const std::string& text);

  // JSON has no NaN or infinity, so they become the strings "NaN", "Infinity" and "-Infinity".
  Json(double value);

  template <std::integral Integer>
  Json(Integer value) : Json(static_cast<int64_t>(value)) {}

  template <typename Item>
  Json(const std::vector<Item>& items) : Json(List()) {
    for (const Item& item : items) Append(item);
  }

  static Json List();
  static Json Object(std::initializer_list<Member> members = {});
  static Json Parse(std::string_view text);

  void Append(const Json& item);
  void Set(const std::string& key, const Json& value);

  Kind kind() const;
  std::vector<Json> items() const;
  std::vector<Member> members() const;
  std::optional<Json> Find(const std::string& key) const;

  // These fail if the value is of another kind, or the member is missing.
  Json operator[](const std::string& key) const;
  double number() const;
  std::string string() const;

  std::string Dump() const;

  // Writes the document as one line of standard output.
  void Print() const;

 private:
  using Node = nlohmann::ordered_json;

  explicit Json(std::shared_ptr<Node> node) : node_(std::move(node)) {}
  Json Part(Node& part) const { return Json(std::shared_ptr<Node>(node_, &part)); }

  std::shared_ptr<Node> node_;
};

}  // namespace ortolan::cli

#endif  // ORTOLAN_CLI_SUPPORT_JSON_H_
