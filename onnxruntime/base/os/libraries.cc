#include "base/os/libraries.h"

#include <dlfcn.h>

#include <string_view>

namespace ortolan::os {

void* OpenLibrary(const char* path) { return dlopen(path, RTLD_NOW | RTLD_LOCAL); }

const char* LibraryError() { return dlerror(); }

void CloseLibrary(void* library) { dlclose(library); }

void* FindSymbol(void* library, const char* name) {
  return dlsym(library ? library : RTLD_DEFAULT, name);
}

std::string OwnFolder() {
  Dl_info own{};
  if (dladdr(reinterpret_cast<const void*>(&OwnFolder), &own) == 0) return "";

  const std::string_view path = own.dli_fname;
  return std::string(path.substr(0, path.rfind('/') + 1));
}

}  // namespace ortolan::os
