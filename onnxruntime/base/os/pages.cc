#include "base/os/pages.h"

#include <sys/mman.h>
#include <sys/resource.h>

namespace ortolan::os {

void* MapPages(size_t bytes) {
  void* address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return address == MAP_FAILED ? nullptr : address;
}

void Unmap(const void* address, size_t bytes) { munmap(const_cast<void*>(address), bytes); }

bool IsAddressSpaceLimited() {
  rlimit limit{};
  return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

void PreferHugePages(void* address, size_t bytes, bool prefer) {
  madvise(address, bytes, prefer ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

void PopulateForWriting(void* address, size_t bytes) {
  constexpr int kAdvice = 23;  // Linux 5.14 has it. Old C libraries lack the name.
  madvise(address, bytes, kAdvice);
}

void Discard(const void* address, size_t bytes) {
  madvise(const_cast<void*>(address), bytes, MADV_DONTNEED);
}

}  // namespace ortolan::os
