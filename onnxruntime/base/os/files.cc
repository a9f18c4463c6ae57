#include "base/os/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <memory>
#include <utility>

namespace ortolan::os {
namespace {

struct OpenFile {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  explicit OpenFile(const std::string& path)
      : descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {}
  ~OpenFile() {
    if (descriptor >= 0) close(descriptor);
  }

  const int descriptor;
};

}  // namespace

std::span<const std::byte> MapFile(const std::string& path, std::error_code& error) {
  const auto fail = [&](int number) {
    error.assign(number, std::generic_category());
    return std::span<const std::byte>();
  };

  const OpenFile file(path);
  struct stat status{};
  if (file.descriptor < 0 || fstat(file.descriptor, &status) != 0) return fail(errno);
  if (!S_ISREG(status.st_mode)) return fail(S_ISDIR(status.st_mode) ? EISDIR : ENOTSUP);
  if (!std::in_range<ptrdiff_t>(status.st_size)) return fail(EFBIG);
  if (status.st_size == 0) return {};

  const void* address = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file.descriptor, 0);
  if (address == MAP_FAILED) return fail(errno);
  return {static_cast<const std::byte*>(address), static_cast<size_t>(status.st_size)};
}

std::string ReadSmallFile(const std::string& path) {
  std::string text(4096, '\0');
  const OpenFile file(path);
  if (file.descriptor < 0) return "";

  text.resize(std::max<ssize_t>(read(file.descriptor, text.data(), text.size()), 0));
  return text;
}

std::string RealPath(const std::string& path) {
  const std::unique_ptr<char, void (*)(void*)> resolved(realpath(path.c_str(), nullptr), std::free);
  return resolved ? resolved.get() : "";
}

void RemoveRegularFile(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode)) unlink(path.c_str());
}

}  // namespace ortolan::os
