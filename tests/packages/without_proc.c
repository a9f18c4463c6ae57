// Preloaded, this hides /proc and /sys, as a bare container does. It prints each path that it
// hides.

#define _GNU_SOURCE

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/types.h>

static int IsHidden(const char* path) {
  if (strncmp(path, "/proc", 5) != 0 && strncmp(path, "/sys", 4) != 0) return 0;
  fprintf(stderr, "hidden: %s\n", path);
  errno = ENOENT;
  return 1;
}

// Defines a function that takes a path, and perhaps two more words.
#define HIDE(Result, name, failure)                                               \
  Result Hiding_##name(const char* path, long second, long third) __asm__(#name); \
  Result Hiding_##name(const char* path, long second, long third) {               \
    Result (*next)(const char*, long, long) = dlsym(RTLD_NEXT, #name);            \
    return IsHidden(path) ? failure : next(path, second, third);                  \
  }

HIDE(int, open, -1)
HIDE(int, open64, -1)
HIDE(void*, fopen, NULL)
HIDE(void*, fopen64, NULL)
HIDE(void*, opendir, NULL)
HIDE(ssize_t, readlink, -1)
HIDE(void*, realpath, NULL)
