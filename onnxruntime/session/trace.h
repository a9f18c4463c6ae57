// A profile as a Chrome trace, with the event names and arguments that ONNX Runtime's tools read.
#pragma once

#include <chrono>
#include <cstdio>
#include <mutex>
#include <string>

#include "execute/observer.h"

namespace ortolan {

// Events go straight to the file, so a long profile takes no memory. Any thread may add them.
class Trace final : public Observer {
 public:
  using Clock = std::chrono::steady_clock;

  // Creates the file "<prefix>_<date>_<time>.json".
  explicit Trace(const std::string& prefix);
  ~Trace() override { Finish(); }

  void Observe(const CallReport& report) override;

  // Adds an event of the session as a whole, which ends now.
  void AddSpan(const char* name, Clock::time_point start);

  // Completes the file and returns its path. Later events are dropped, and later calls return "".
  std::string Finish();

  // When the trace began, since the Unix epoch.
  std::chrono::nanoseconds start_time() const { return start_time_; }

 private:
  void Write(const std::string& event);

  const Clock::time_point origin_ = Clock::now();
  const std::chrono::nanoseconds start_time_ = std::chrono::system_clock::now().time_since_epoch();

  std::mutex mutex_;
  std::string path_;
  std::FILE* file_ = nullptr;
  const char* separator_ = "";
};

}  // namespace ortolan
