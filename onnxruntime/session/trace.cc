#include "session/trace.h"

#include <cerrno>
#include <cstring>
#include <ctime>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.h"
#include "base/os/threads.h"

namespace ortolan {
namespace {

using Json = nlohmann::json;

std::string PathAt(const std::string& prefix, std::chrono::milliseconds time) {
  const std::time_t seconds = time.count() / 1000;
  std::tm local{};
  localtime_r(&seconds, &local);

  char date[32] = {};
  std::strftime(date, sizeof(date), "%Y-%m-%d_%H-%M-%S", &local);
  return Message(prefix, "_", date, "_", std::to_string(1000 + time.count() % 1000).substr(1),
                 ".json");
}

std::string Event(const char* category, const std::string& name, std::chrono::nanoseconds start,
                  std::chrono::nanoseconds duration, Json arguments) {
  using Microseconds = std::chrono::duration<double, std::micro>;

  Json event;
  event["cat"] = category;
  event["name"] = name;
  event["ph"] = "X";
  event["pid"] = os::ProcessId();
  event["tid"] = os::ThreadId();
  event["ts"] = Microseconds(start).count();
  event["dur"] = Microseconds(duration).count();
  event["args"] = std::move(arguments);

  // Names come from the model, and need not be UTF-8.
  return event.dump(-1, ' ', false, Json::error_handler_t::replace);
}

// [{"float": [1, 3]}, ...]
Json TypesAndShapes(std::span<const OperandReport> operands) {
  Json list = Json::array();
  for (const OperandReport& operand : operands) {
    const auto& [type, shape, strides] = operand.placement;
    if (type == ElementType::kUndefined) continue;

    std::string name(ToString(type));
    if (type == ElementType::kFloat32) name = "float";
    if (type == ElementType::kFloat64) name = "double";
    list.emplace_back()[name] = std::vector<int64_t>(shape.begin(), shape.end());
  }
  return list;
}

}  // namespace

Trace::Trace(const std::string& prefix) {
  // Two traces that begin in one millisecond must not share a file.
  auto time = std::chrono::duration_cast<std::chrono::milliseconds>(start_time_);
  do {
    path_ = PathAt(prefix, time++);
    file_ = std::fopen(path_.c_str(), "wxe");
  } while (!file_ && errno == EEXIST);

  if (!file_) {
    Fail(ErrorCode::kFail, "cannot write the profile ", path_, ": ", std::strerror(errno));
  }
  std::fputs("[\n", file_);
}

void Trace::Observe(const CallReport& report) {
  Json arguments;
  arguments["op_name"] = report.op;
  arguments["method"] = report.method;
  arguments["provider"] = report.provider;
  arguments["operations"] = report.operations;
  arguments["input_type_shape"] = TypesAndShapes(report.inputs);
  arguments["output_type_shape"] = TypesAndShapes(report.outputs);

  const std::string name = Message(report.node.empty() ? report.op : report.node, "_kernel_time");
  Write(
      Event("Node", name, report.start - origin_, report.end - report.start, std::move(arguments)));
}

void Trace::AddSpan(const char* name, Clock::time_point start) {
  Write(Event("Session", name, start - origin_, Clock::now() - start, Json::object()));
}

void Trace::Write(const std::string& event) {
  const std::lock_guard lock(mutex_);
  if (file_) std::fprintf(file_, "%s%s", std::exchange(separator_, ",\n"), event.c_str());
}

std::string Trace::Finish() {
  const std::lock_guard lock(mutex_);
  if (!file_) return "";

  std::fputs("\n]\n", file_);
  std::fclose(std::exchange(file_, nullptr));
  return path_;
}

}  // namespace ortolan
