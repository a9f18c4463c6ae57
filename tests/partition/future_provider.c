/* A provider that was built for a later interface. */
#include <ortolan/provider.h>

const OrtolanProvider* OrtolanGetProvider(void) {
  static const OrtolanProvider provider = {.version = ORTOLAN_PROVIDER_VERSION + 1};
  return &provider;
}
