// What a model's file says about it.

#include "capi/boundary.h"
#include "capi/memory.h"
#include "capi/session/session.h"

struct OrtModelMetadata : ortolan::Metadata {};

namespace ortolan::capi {
namespace {

void SessionGetModelMetadata(const OrtSession& session, OrtModelMetadata*& out) {
  out = new OrtModelMetadata{session.engine->metadata()};
}

template <std::string Metadata::* kField>
void CopyField(const OrtModelMetadata& metadata, OrtAllocator& allocator, char*& out) {
  out = CopyString(metadata.*kField, allocator);
}

void ModelMetadataGetVersion(const OrtModelMetadata& metadata, int64_t& out) {
  out = metadata.model_version;
}

void ModelMetadataLookupCustomMetadataMap(const OrtModelMetadata& metadata, OrtAllocator& allocator,
                                          std::string_view wanted, char*& out) {
  const std::string* last = nullptr;
  for (const auto& [key, value] : metadata.properties) {
    if (key == wanted) last = &value;
  }
  out = last ? CopyString(*last, allocator) : nullptr;
}

void ModelMetadataGetCustomMetadataMapKeys(const OrtModelMetadata& metadata,
                                           OrtAllocator& allocator, char**& out, int64_t& count) {
  std::vector<std::string> keys;
  for (const auto& [key, value] : metadata.properties) keys.push_back(key);
  out = CopyStrings(keys, allocator);
  count = std::ssize(keys);
}

}  // namespace

void ServeMetadata(OrtApi& api) {
  ORTOLAN_SERVE(SessionGetModelMetadata);
  ORTOLAN_SERVE_WITH(ReleaseModelMetadata, Release<OrtModelMetadata>);
  ORTOLAN_SERVE_WITH(ModelMetadataGetProducerName, CopyField<&Metadata::producer_name>);
  ORTOLAN_SERVE_WITH(ModelMetadataGetGraphName, CopyField<&Metadata::graph_name>);
  ORTOLAN_SERVE_WITH(ModelMetadataGetDomain, CopyField<&Metadata::domain>);
  ORTOLAN_SERVE_WITH(ModelMetadataGetDescription, CopyField<&Metadata::description>);
  ORTOLAN_SERVE_WITH(ModelMetadataGetGraphDescription, CopyField<&Metadata::graph_description>);
  ORTOLAN_SERVE(ModelMetadataGetVersion);
  ORTOLAN_SERVE(ModelMetadataLookupCustomMetadataMap);
  ORTOLAN_SERVE(ModelMetadataGetCustomMetadataMapKeys);
}

}  // namespace ortolan::capi
