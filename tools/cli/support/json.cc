#include "cli/support/json.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/support/failure.h"
#include "cli/support/terminal.h"
#include "cli/support/text.h"

namespace ortolan::cli {
namespace {

// Deeper documents would overflow the stack of the functions that walk them.
constexpr int kDeepestDocument = 100;

nlohmann::ordered_json FromReal(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  return value;
}

// Python writes NaN and the infinities as bare words, which are not JSON until they are quoted.
// The depth is checked here too, since the parser takes quadratic time if it is given a callback.
std::string PreparedForParsing(std::string_view text) {
  std::string quoted;
  bool in_string = false;
  int64_t depth = 0;
  while (!text.empty()) {
    if (!in_string)
      depth += (text[0] == '[' || text[0] == '{') - (text[0] == ']' || text[0] == '}');
    if (depth > kDeepestDocument) Fail(Exit::kFile, "it nests over ", kDeepestDocument, " deep");

    size_t length = in_string && text[0] == '\\' ? 2 : 1;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (!in_string && text.starts_with(word)) length = word.size();
    }

    const std::string_view token = text.substr(0, length);
    quoted += length > 2 ? Quote(token) : std::string(token);
    in_string = in_string != (token == "\"");
    text.remove_prefix(token.size());
  }
  return quoted;
}

}  // namespace

Json::Json() : node_(std::make_shared<Node>()) {}
Json::Json(bool value) : node_(std::make_shared<Node>(value)) {}
Json::Json(int64_t value) : node_(std::make_shared<Node>(value)) {}
Json::Json(uint64_t value) : node_(std::make_shared<Node>(value)) {}
Json::Json(const char* text) : node_(std::make_shared<Node>(text)) {}
Json::Json(const std::string& text) : node_(std::make_shared<Node>(text)) {}
Json::Json(double value) : node_(std::make_shared<Node>(FromReal(value))) {}

Json Json::List() { return Json(std::make_shared<Node>(Node::value_t::array)); }

Json Json::Object(std::initializer_list<Member> members) {
  Json object(std::make_shared<Node>(Node::value_t::object));
  for (const auto& [key, value] : members) object.Set(key, value);
  return object;
}

Json Json::Parse(std::string_view text) {
  try {
    return Json(std::make_shared<Node>(Node::parse(PreparedForParsing(text))));
  } catch (const Node::exception& error) {
    const std::string_view message = error.what();
    Fail(Exit::kFile, "not valid JSON: ", message.substr(message.find("] ") + 2));
  }
}

void Json::Append(const Json& item) { node_->push_back(*item.node_); }
void Json::Set(const std::string& key, const Json& value) { (*node_)[key] = *value.node_; }

Json::Kind Json::kind() const {
  if (node_->is_boolean()) return Kind::kBoolean;
  if (node_->is_number_integer()) return Kind::kInteger;
  if (node_->is_number()) return Kind::kReal;
  if (node_->is_string()) return Kind::kText;
  if (node_->is_array()) return Kind::kList;
  return node_->is_object() ? Kind::kObject : Kind::kNull;
}

std::vector<Json> Json::items() const {
  if (!node_->is_array()) Fail(Exit::kFile, "expected a list, found ", Abbreviate(Dump(), 40));

  std::vector<Json> items;
  for (Node& item : *node_) items.push_back(Part(item));
  return items;
}

std::vector<Json::Member> Json::members() const {
  if (!node_->is_object()) Fail(Exit::kFile, "expected an object, found ", Abbreviate(Dump(), 40));

  std::vector<Member> members;
  for (auto& [key, value] : node_->get_ref<Node::object_t&>()) {
    members.emplace_back(key, Part(value));
  }
  return members;
}

std::optional<Json> Json::Find(const std::string& key) const {
  const auto found = node_->find(key);
  if (found == node_->end()) return std::nullopt;
  return Part(*found);
}

Json Json::operator[](const std::string& key) const {
  if (const std::optional<Json> found = Find(key)) return *found;
  Fail(Exit::kFile, "expected a member ", Quote(key), " in ", Abbreviate(Dump(), 40));
}

double Json::number() const {
  if (!node_->is_number()) Fail(Exit::kFile, "expected a number, found ", Abbreviate(Dump(), 40));
  return node_->get<double>();
}

std::string Json::string() const {
  if (!node_->is_string()) Fail(Exit::kFile, "expected a string, found ", Abbreviate(Dump(), 40));
  return node_->get<std::string>();
}

std::string Json::Dump() const {
  return node_->dump(-1, ' ', false, Node::error_handler_t::replace);
}

void Json::Print() const { PrintLine(Dump()); }

}  // namespace ortolan::cli
