#include "base/os/libraries.h"

#include <dlfcn.h>
#include <link.h>

#include <span>
#include <vector>

namespace ortolan::os {
namespace {

// A writable part of a loaded file, which also holds its tables of pointers.
struct Data {
  bool Contains(uintptr_t address) const { return address >= begin && address < end; }

  const char* file;
  uintptr_t begin;
  uintptr_t end;
};

// No exception may pass through the C library, so the list has its room beforehand.
std::vector<Data> ListData() {
  constexpr size_t kMostParts = 8192;
  std::vector<Data> parts;
  parts.reserve(kMostParts);
  const auto add = [](dl_phdr_info* file, size_t, void* state) {
    auto& list = *static_cast<std::vector<Data>*>(state);
    for (const auto& part : std::span(file->dlpi_phdr, file->dlpi_phnum)) {
      if (part.p_type != PT_LOAD || (part.p_flags & PF_W) == 0 || list.size() == kMostParts)
        continue;
      const uintptr_t begin = file->dlpi_addr + part.p_vaddr;
      list.push_back({file->dlpi_name, begin, begin + part.p_memsz});
    }
    return 0;
  };
  dl_iterate_phdr(add, &parts);
  return parts;
}

// Whatever the words are, they are only compared.
__attribute__((no_sanitize("address", "thread"))) bool PointsInto(const Data& from,
                                                                  const Data& to) {
  constexpr size_t kWord = sizeof(uintptr_t);
  for (uintptr_t word = (from.begin + kWord - 1) / kWord * kWord; word + kWord <= from.end;
       word += kWord) {
    if (to.Contains(*reinterpret_cast<const uintptr_t*>(word))) return true;
  }
  return false;
}

}  // namespace

void* OpenLibrary(const char* path) { return dlopen(path, RTLD_NOW | RTLD_LOCAL); }

const char* LibraryError() { return dlerror(); }

void CloseLibrary(void* library) { dlclose(library); }

void* FindSymbol(void* library, const char* name) {
  return dlsym(library ? library : RTLD_DEFAULT, name);
}

const char* OwnFile() {
  Dl_info own{};
  return dladdr(reinterpret_cast<const void*>(&OwnFile), &own) != 0 ? own.dli_fname : "";
}

std::string OwnFolder() {
  const std::string_view path = OwnFile();
  return std::string(path.substr(0, path.rfind('/') + 1));
}

std::string FindFileBoundTo(void* library, std::string_view name) {
  link_map* map = nullptr;
  if (dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) return "";

  const std::vector<Data> parts = ListData();
  const std::string_view library_file = map->l_name;
  for (const Data& other : parts) {
    const std::string_view file = other.file;
    const bool is_named = file.find(name, file.rfind('/') + 1) != std::string_view::npos;
    if (!is_named || file == library_file || file == OwnFile()) continue;

    for (const Data& own : parts) {
      if (own.file == library_file && PointsInto(own, other)) return other.file;
    }
  }
  return "";
}

}  // namespace ortolan::os
