// Finds a provider's library, and checks its table.
#include "absl/strings/ascii.h"
#include "base/error.h"
#include "base/os/files.h"
#include "base/os/libraries.h"
#include "ortolan/provider.h"
#include "partition/choices.h"

namespace ortolan {
namespace {

std::string LibraryOf(const std::string& name) {
  if (name.find('/') != std::string::npos) return name;
  std::string file = Message("libortolan_", absl::AsciiStrToLower(name), ".so");
  std::string beside = os::OwnFolder() + file;
  return os::RealPath(beside).empty() ? file : beside;
}

void Check(const OrtolanProvider& table) {
  if (table.version != ORTOLAN_PROVIDER_VERSION) {
    Fail("it was built for version ", table.version, " of the provider interface, and this engine ",
         "speaks version ", ORTOLAN_PROVIDER_VERSION);
  }
  if (!table.name || !table.Decline || !table.Compile || !table.Bind || !table.Run) {
    Fail("its table must have a name, Decline, Compile, Bind and Run");
  }
  const int memory_functions = !!table.Allocate + !!table.Free + !!table.Upload + !!table.Download;
  if (memory_functions % 4 != 0) {
    Fail("its table must have all of Allocate, Free, Upload and Download, or none");
  }
}

}  // namespace

const OrtolanProvider& LoadPlugin(const std::string& name) try {
  const std::string file = LibraryOf(name);
  void* library = os::OpenLibrary(file.c_str());
  if (!library) Fail(os::LibraryError());

  const auto get = reinterpret_cast<decltype(&OrtolanGetProvider)>(
      os::FindSymbol(library, "OrtolanGetProvider"));
  const OrtolanProvider* table = get ? get() : nullptr;
  if (!table) {
    Fail(Quoted(file), " is no provider: it has no OrtolanGetProvider that gives a table");
  }
  Check(*table);
  return *table;
} catch (...) {
  RethrowWithContext(Message("cannot load provider ", Quoted(name)));
}

}  // namespace ortolan
