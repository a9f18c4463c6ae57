// Choosing among providers and devices. The CPU is built in; any other provider is a plug-in.

#include <algorithm>

#include "base/os/processor.h"
#include "capi/boundary.h"
#include "capi/environment.h"
#include "capi/memory.h"
#include "capi/pairs.h"
#include "capi/session/session.h"
#include "capi/session/session_options.h"

struct OrtHardwareDevice {
  const char* vendor = "";
  uint32_t vendor_id = 0;  // As on the PCI bus.
  OrtKeyValuePairs metadata;
};

struct OrtEpDevice {
  OrtHardwareDevice hardware;
};

namespace ortolan::capi {
namespace {

const OrtEpDevice* DetectCpu() {
  const os::Processor processor = os::DescribeProcessor();
  return new OrtEpDevice{{processor.vendor, processor.vendor_id, OrtKeyValuePairs()}};
}

// It lasts as long as the process.
const OrtEpDevice* const& Cpu() {
  static const OrtEpDevice* const device = DetectCpu();
  return device;
}

void GetAvailableProviders(char**& names, int& count) {
  const std::string providers[] = {kCpuProviderName};
  names = CopyStrings(providers, DefaultAllocator());
  count = std::size(providers);
}

void ReleaseAvailableProviders(char** names, int count) {
  OrtAllocator& allocator = DefaultAllocator();
  for (int index = 0; names && index < count; ++index) allocator.Free(&allocator, names[index]);
  allocator.Free(&allocator, names);
}

void SessionOptionsAppendExecutionProvider(OrtSessionOptions& options, std::string_view name,
                                           const char* const* keys, const char* const* values,
                                           size_t count) {
  constexpr std::string_view kSuffix = "ExecutionProvider";
  if (name.ends_with(kSuffix)) name.remove_suffix(kSuffix.size());
  if (name == "CPU") return;

  PluginChoice choice{&LoadPlugin(std::string(name))};
  for (size_t index = 0; index < count; ++index) {
    choice.options.emplace_back(Required(Array(keys, count, "keys")[index], "a key"),
                                Required(Array(values, count, "values")[index], "a value"));
  }
  options.engine.partition.plugins.push_back(std::move(choice));
}

void SessionOptionsAppendExecutionProvider_V2(OrtSessionOptions&, OrtEnv&,
                                              const OrtEpDevice* const* devices, size_t count,
                                              const char* const*, const char* const*, size_t) {
  if (count == 0) Fail("the list of devices is empty");
  for (const OrtEpDevice* device : Array(devices, count, "devices")) {
    if (device != Cpu()) Fail("a device in the list does not come from GetEpDevices");
  }
}

void GetEpDevices(const OrtEnv&, const OrtEpDevice* const*& devices, size_t& count) {
  devices = &Cpu();
  count = 1;
}

void GetNumHardwareDevices(const OrtEnv&, size_t& count) { count = 1; }

void GetHardwareDevices(const OrtEnv&, const OrtHardwareDevice*& first, size_t capacity) {
  if (capacity == 0) Fail("the array has no room for the one device");
  first = &Cpu()->hardware;
}

template <std::vector<const Port*> OrtSession::* kPorts>
void ListDevicesOfPorts(const OrtSession& session, const OrtEpDevice** devices, size_t capacity) {
  const std::vector<const OrtEpDevice*> list((session.*kPorts).size(), Cpu());
  FillBuffer(list.data(), list.size(), sizeof(void*), devices, capacity);
}

OrtHardwareDeviceType HardwareDevice_Type(const OrtHardwareDevice&) {
  return OrtHardwareDeviceType_CPU;
}

uint32_t HardwareDevice_VendorId(const OrtHardwareDevice& device) { return device.vendor_id; }

const char* HardwareDevice_Vendor(const OrtHardwareDevice& device) { return device.vendor; }

uint32_t HardwareDevice_DeviceId(const OrtHardwareDevice&) { return 0; }

const OrtKeyValuePairs* HardwareDevice_Metadata(const OrtHardwareDevice& device) {
  return &device.metadata;
}

const char* EpDevice_EpName(const OrtEpDevice&) { return kCpuProviderName; }

const char* EpDevice_EpVendor(const OrtEpDevice&) { return "Ortolan"; }

const OrtKeyValuePairs* NoEntries(const OrtEpDevice& device) { return &device.hardware.metadata; }

const OrtHardwareDevice* EpDevice_Device(const OrtEpDevice& device) { return &device.hardware; }

const OrtMemoryInfo* EpDevice_MemoryInfo(const OrtEpDevice&, OrtDeviceMemoryType type) {
  return type == OrtDeviceMemoryType_DEFAULT ? &kCpuMemory : nullptr;
}

void CreateSharedAllocator(OrtEnv&, const OrtEpDevice& device, OrtDeviceMemoryType type,
                           OrtAllocatorType, const OrtKeyValuePairs*, OrtAllocator** out) {
  if (!EpDevice_MemoryInfo(device, type)) Fail("the CPU has only the default kind of memory");
  if (out) *out = &DefaultAllocator();
}

}  // namespace

void ServeDevices(OrtApi& api) {
  ORTOLAN_SERVE(GetAvailableProviders);
  ORTOLAN_SERVE(ReleaseAvailableProviders);
  ORTOLAN_SERVE(SessionOptionsAppendExecutionProvider);
  ORTOLAN_SERVE(SessionOptionsAppendExecutionProvider_V2);
  ORTOLAN_IGNORE(SessionOptionsSetEpSelectionPolicy);
  ORTOLAN_IGNORE(SetEpDynamicOptions);

  ORTOLAN_SERVE(GetEpDevices);
  ORTOLAN_SERVE(GetNumHardwareDevices);
  ORTOLAN_SERVE(GetHardwareDevices);
  ORTOLAN_SERVE_WITH(SessionGetEpDeviceForInputs, ListDevicesOfPorts<&OrtSession::inputs>);
  ORTOLAN_SERVE_WITH(SessionGetEpDeviceForOutputs, ListDevicesOfPorts<&OrtSession::outputs>);

  ORTOLAN_SERVE(HardwareDevice_Type);
  ORTOLAN_SERVE(HardwareDevice_VendorId);
  ORTOLAN_SERVE(HardwareDevice_Vendor);
  ORTOLAN_SERVE(HardwareDevice_DeviceId);
  ORTOLAN_SERVE(HardwareDevice_Metadata);
  ORTOLAN_SERVE(EpDevice_EpName);
  ORTOLAN_SERVE(EpDevice_EpVendor);
  ORTOLAN_SERVE_WITH(EpDevice_EpMetadata, NoEntries);
  ORTOLAN_SERVE_WITH(EpDevice_EpOptions, NoEntries);
  ORTOLAN_SERVE(EpDevice_Device);
  ORTOLAN_SERVE(EpDevice_MemoryInfo);
  ORTOLAN_SERVE(CreateSharedAllocator);
  ORTOLAN_IGNORE(ReleaseSharedAllocator);
}

}  // namespace ortolan::capi
