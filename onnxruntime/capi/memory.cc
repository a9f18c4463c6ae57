#include "capi/memory.h"

#include <cstdlib>
#include <cstring>

#include "base/memory/block.h"
#include "capi/boundary.h"
#include "capi/pairs.h"
#include "capi/session/session.h"

// The engine plans its own arena for each set of shapes, so these settings have nothing to tune.
struct OrtArenaCfg {};

namespace ortolan::capi {
namespace {

void* AllocateAligned(OrtAllocator*, size_t bytes) {
  void* block = nullptr;
  return bytes > 0 && posix_memalign(&block, kAlignment, bytes) == 0 ? block : nullptr;
}

constinit OrtAllocator default_allocator = {
    .version = ORT_API_VERSION,
    .Alloc = AllocateAligned,
    .Free = [](OrtAllocator*, void* block) { std::free(block); },
    .Info = [](const OrtAllocator*) { return &kCpuMemory; },
    .Reserve = AllocateAligned,
};

// Allocates as the default one does, and reports on the heap of a session, which it may outlive.
struct SessionAllocator : OrtAllocator {
  const OrtMemoryInfo& memory;
  std::shared_ptr<const Heap> heap;
};

void ReportHeap(const OrtAllocator& allocator, OrtKeyValuePairs*& out) {
  const Heap& heap = *static_cast<const SessionAllocator&>(allocator).heap;
  const Heap::Statistics now = heap.statistics();
  out = new OrtKeyValuePairs({{"Limit", heap.is_limited() ? Message(now.limit) : "-1"},
                              {"InUse", Message(now.in_use)},
                              {"MaxInUse", Message(std::max(now.peak_of_load, now.peak_of_runs))},
                              {"TotalAllocated", Message(now.in_use + now.idle)},
                              {"MaxAllocSize", Message(now.largest_block)},
                              {"NumAllocs", Message(now.new_blocks)},
                              {"NumArenaExtensions", Message(now.new_blocks)},
                              {"NumArenaShrinkages", Message(now.shrinkages)},
                              {"NumReserves", "0"}});
}

OrtMemoryInfo NamedMemory(std::string_view name, OrtAllocatorType allocator_type, int device_id) {
  OrtMemoryInfo info = {.name = {}, .allocator_type = allocator_type, .device_id = device_id};
  if (name.empty() || name.size() >= sizeof(info.name)) {
    Fail("the name of a kind of memory has 1 to ", sizeof(info.name) - 1, " characters, and ",
         Quoted(name), " has ", name.size());
  }
  name.copy(info.name, name.size());
  return info;
}

// Bindings describe GPU memory before they know whether they need it, so every name is accepted.
void CreateMemoryInfo(std::string_view name, OrtAllocatorType allocator_type, int device_id,
                      OrtMemType memory_type, OrtMemoryInfo*& out) {
  OrtMemoryInfo info = NamedMemory(name, allocator_type, device_id);
  info.memory_type = memory_type;
  if (!name.starts_with("Cpu")) info.device_type = OrtMemoryInfoDeviceType_GPU;
  if (name.ends_with("Pinned")) info.device_memory_type = OrtDeviceMemoryType_HOST_ACCESSIBLE;
  out = new OrtMemoryInfo(info);
}

void CreateCpuMemoryInfo(OrtAllocatorType allocator_type, OrtMemType memory_type,
                         OrtMemoryInfo*& out) {
  CreateMemoryInfo(kCpuMemory.name, allocator_type, 0, memory_type, out);
}

void CreateMemoryInfo_V2(std::string_view name, OrtMemoryInfoDeviceType device_type,
                         uint32_t vendor_id, int32_t device_id, OrtDeviceMemoryType memory_type,
                         size_t /*alignment*/, OrtAllocatorType allocator_type,
                         OrtMemoryInfo*& out) {
  OrtMemoryInfo info = NamedMemory(name, allocator_type, device_id);
  info.device_type = device_type;
  info.device_memory_type = memory_type;
  info.vendor_id = vendor_id;
  if (memory_type != OrtDeviceMemoryType_DEFAULT) info.memory_type = OrtMemTypeCPU;
  out = new OrtMemoryInfo(info);
}

void CompareMemoryInfo(const OrtMemoryInfo& a, const OrtMemoryInfo& b, int& out) {
  out = a == b ? 0 : -1;
}

template <auto kField, typename T>
void ReadField(const OrtMemoryInfo& info, T& out) {
  out = info.*kField;
}

OrtDeviceMemoryType MemoryInfoGetDeviceMemType(const OrtMemoryInfo& info) {
  return info.device_memory_type;
}

uint32_t MemoryInfoGetVendorId(const OrtMemoryInfo& info) { return info.vendor_id; }

void GetAllocatorWithDefaultOptions(OrtAllocator*& out) { out = &default_allocator; }

void CreateAllocator(const OrtSession& session, const OrtMemoryInfo& info, OrtAllocator*& out) {
  out = new SessionAllocator{default_allocator, LastingCpuMemory(info), session.engine->heap()};
  out->Info = [](const OrtAllocator* self) {
    return &static_cast<const SessionAllocator*>(self)->memory;
  };
  Serve<"GetStats", ReportHeap>(out->GetStats);
}

void ReleaseAllocator(OrtAllocator& allocator) {
  if (IsOwnAllocator(allocator) && &allocator != &default_allocator) {
    delete static_cast<SessionAllocator*>(&allocator);
  }
}

void AllocatorAlloc(OrtAllocator& allocator, size_t bytes, void*& out) {
  out = AllocateWith(allocator, bytes);
}

void AllocatorFree(OrtAllocator& allocator, void* block) { allocator.Free(&allocator, block); }

void AllocatorGetInfo(const OrtAllocator& allocator, const OrtMemoryInfo*& out) {
  out = allocator.Info(&allocator);
}

void AllocatorGetStats(const OrtAllocator& allocator, OrtKeyValuePairs*& out) {
  constexpr uint32_t kFirstVersionWithStats = 23;

  if (allocator.version >= kFirstVersionWithStats && allocator.GetStats) {
    ThrowIfFailed(allocator.GetStats(&allocator, &out));
  } else {
    out = new OrtKeyValuePairs();
  }
}

void CreateArenaCfg(size_t, int extend_strategy, int, int, OrtArenaCfg*& out) {
  if (extend_strategy < -1 || extend_strategy > 1) {
    Fail("an arena's extend strategy is -1, 0 or 1, and not ", extend_strategy);
  }
  Create(out);
}

void CreateArenaCfgV2(const char* const* keys, const size_t*, size_t count, OrtArenaCfg*& out) {
  for (const char* entry : Array(keys, count, "keys")) {
    const std::string_view key = Required(entry, "a key");
    if (key != "max_mem" && key != "arena_extend_strategy" && key != "initial_chunk_size_bytes" &&
        key != "max_dead_bytes_per_chunk" && key != "initial_growth_chunk_size_bytes" &&
        key != "max_power_of_two_extend_bytes" && !key.starts_with("arena.")) {
      Fail(Quoted(key), " is not a setting of an arena");
    }
  }
  Create(out);
}

}  // namespace

const OrtMemoryInfo& LastingCpuMemory(const OrtMemoryInfo& info) {
  static constexpr OrtMemoryInfo kVariants[] = {
      {.allocator_type = OrtArenaAllocator},
      {.allocator_type = OrtArenaAllocator, .memory_type = OrtMemTypeCPUInput},
      {.allocator_type = OrtArenaAllocator, .memory_type = OrtMemTypeCPUOutput},
      {.memory_type = OrtMemTypeCPUInput},
      {.memory_type = OrtMemTypeCPUOutput},
  };

  if (info.device_type != OrtMemoryInfoDeviceType_CPU &&
      info.device_memory_type != OrtDeviceMemoryType_HOST_ACCESSIBLE) {
    Fail("Ortolan runs on the CPU, and cannot use memory of the kind ", Quoted(info.name));
  }
  for (const OrtMemoryInfo& variant : kVariants) {
    if (variant.allocator_type == info.allocator_type && variant.memory_type == info.memory_type) {
      return variant;
    }
  }
  return kCpuMemory;
}

OrtAllocator& DefaultAllocator() { return default_allocator; }

bool IsOwnAllocator(const OrtAllocator& allocator) { return allocator.Alloc == AllocateAligned; }

void* AllocateWith(OrtAllocator& allocator, size_t bytes) {
  void* block = allocator.Alloc(&allocator, bytes);
  if (!block && bytes > 0) Fail(ErrorCode::kRuntimeException, "no memory for ", bytes, " bytes");
  return block;
}

char* CopyString(std::string_view text, OrtAllocator& allocator) {
  auto* copy = static_cast<char*>(AllocateWith(allocator, text.size() + 1));
  copy[text.copy(copy, text.size())] = '\0';
  return copy;
}

char** CopyStrings(std::span<const std::string> texts, OrtAllocator& allocator) {
  if (texts.empty()) return nullptr;

  auto** copies = static_cast<char**>(AllocateWith(allocator, texts.size() * sizeof(char*)));
  size_t done = 0;
  try {
    for (; done < texts.size(); ++done) copies[done] = CopyString(texts[done], allocator);
  } catch (...) {
    while (done > 0) allocator.Free(&allocator, copies[--done]);
    allocator.Free(&allocator, copies);
    throw;
  }
  return copies;
}

void FillBuffer(const void* items, size_t count, size_t item_bytes, void* buffer, size_t& size) {
  const size_t capacity = std::exchange(size, count);
  if (!buffer || count == 0) return;

  if (capacity < count) {
    Fail("the buffer has room for ", capacity, ", and the result needs ", count);
  }
  std::memcpy(buffer, items, count * item_bytes);
}

void FillBuffer(const std::string& text, char* buffer, size_t& size) {
  FillBuffer(text.c_str(), text.size() + 1, 1, buffer, size);
}

void ServeMemory(OrtApi& api) {
  ORTOLAN_SERVE(CreateMemoryInfo);
  ORTOLAN_SERVE(CreateCpuMemoryInfo);
  ORTOLAN_SERVE(CreateMemoryInfo_V2);
  ORTOLAN_SERVE_WITH(ReleaseMemoryInfo, Release<OrtMemoryInfo>);
  ORTOLAN_SERVE(CompareMemoryInfo);
  ORTOLAN_SERVE_WITH(MemoryInfoGetName, ReadField<&OrtMemoryInfo::name, const char*>);
  ORTOLAN_SERVE_WITH(MemoryInfoGetId, ReadField<&OrtMemoryInfo::device_id, int>);
  ORTOLAN_SERVE_WITH(MemoryInfoGetMemType, ReadField<&OrtMemoryInfo::memory_type, OrtMemType>);
  ORTOLAN_SERVE_WITH(MemoryInfoGetType,
                     ReadField<&OrtMemoryInfo::allocator_type, OrtAllocatorType>);
  ORTOLAN_SERVE_WITH(MemoryInfoGetDeviceType,
                     ReadField<&OrtMemoryInfo::device_type, OrtMemoryInfoDeviceType>);
  ORTOLAN_SERVE(MemoryInfoGetDeviceMemType);
  ORTOLAN_SERVE(MemoryInfoGetVendorId);

  ORTOLAN_SERVE(GetAllocatorWithDefaultOptions);
  ORTOLAN_SERVE(CreateAllocator);
  ORTOLAN_SERVE(ReleaseAllocator);
  ORTOLAN_SERVE(AllocatorAlloc);
  ORTOLAN_SERVE(AllocatorFree);
  ORTOLAN_SERVE(AllocatorGetInfo);
  ORTOLAN_SERVE(AllocatorGetStats);

  ORTOLAN_ACCEPT(CreateArenaCfg);
  ORTOLAN_ACCEPT(CreateArenaCfgV2);
  ORTOLAN_SERVE_WITH(ReleaseArenaCfg, Release<OrtArenaCfg>);
}

}  // namespace ortolan::capi
