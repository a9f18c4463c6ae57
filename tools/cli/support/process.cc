#include "cli/support/process.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <ctime>
#include <fstream>

#include "cli/support/failure.h"

namespace ortolan::cli {
namespace {

double ReadClock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

Json Attempt(const std::function<Json()>& work) {
  try {
    return Json::Object({{"result", work()}});
  } catch (const Failure& failure) {
    return Json::Object({{"code", static_cast<int>(failure.code())}, {"message", failure.what()}});
  } catch (const std::exception& error) {
    return Json::Object({{"code", static_cast<int>(Exit::kRun)}, {"message", error.what()}});
  }
}

[[noreturn]] void ReplyAndExit(int pipe, std::string_view reply) {
  while (!reply.empty()) {
    const ssize_t count = write(pipe, reply.data(), reply.size());
    if (count < 0) _exit(1);
    reply.remove_prefix(count);
  }
  _exit(0);
}

std::string ReadToEnd(int pipe) {
  std::string text;
  char block[4096];
  for (ssize_t count = 0; (count = read(pipe, block, sizeof block)) > 0;) text.append(block, count);
  return text;
}

}  // namespace

Json RunInChild(const std::function<Json()>& work, unsigned seconds) {
  int ends[2];
  const pid_t child = pipe(ends) == 0 ? fork() : -1;
  if (child < 0) Fail(Exit::kRun, "cannot start a process: ", std::strerror(errno));
  if (child == 0) {
    close(ends[0]);
    alarm(seconds);
    ReplyAndExit(ends[1], Attempt(work).Dump());
  }

  close(ends[1]);
  const std::string text = ReadToEnd(ends[0]);
  close(ends[0]);

  int status = 0;
  waitpid(child, &status, 0);
  if (WIFSIGNALED(status)) {
    if (WTERMSIG(status) == SIGALRM) Fail(Exit::kRun, "still running after ", seconds, " s");
    Fail(Exit::kRun, "the process crashed: ", strsignal(WTERMSIG(status)));
  }
  if (WEXITSTATUS(status) != 0 || text.empty()) {
    Fail(Exit::kRun, "the process ended early, with status ", WEXITSTATUS(status));
  }

  const Json reply = Json::Parse(text);
  if (const std::optional<Json> result = reply.Find("result")) return *result;
  Fail(static_cast<Exit>(static_cast<int>(reply["code"].number())), reply["message"].string());
}

double Now() { return ReadClock(CLOCK_MONOTONIC); }
double ProcessorTime() { return ReadClock(CLOCK_PROCESS_CPUTIME_ID); }

void WaitUntilIdle() {
  // The kernel adds other threads' time at its ticks, which may be 10 ms apart.
  constexpr double kInterval = 0.012;
  constexpr double kIdleShare = 0.1;

  for (const double deadline = Now() + 1; Now() < deadline;) {
    const double before = ProcessorTime();
    usleep(static_cast<useconds_t>(kInterval * 1e6));
    if (ProcessorTime() - before < kIdleShare * kInterval) return;
  }
}

int64_t PeakResidentBytes() {
  // getrusage would do, but its figure starts at the peak of whichever program started this one.
  std::ifstream status("/proc/self/status");
  int64_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:" && status >> kibibytes) return kibibytes * 1024;
  }

  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return int64_t{usage.ru_maxrss} * 1024;
}

}  // namespace ortolan::cli
