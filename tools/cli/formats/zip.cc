#include "cli/formats/zip.h"

#include <stb_image.h>

#include <array>
#include <climits>

#include "cli/support/bytes.h"

namespace ortolan::cli {
namespace {

constexpr std::string_view kEndSignature = "PK\5\6";
constexpr std::string_view kEntrySignature = "PK\1\2";
constexpr uint64_t kStored = 0;
constexpr uint64_t kDeflated = 8;

// No deflate stream expands further. An archive that claims to has false sizes, or lists the same
// bytes many times.
constexpr uint64_t kHighestRatio = 1032;

uint32_t Crc32(std::string_view bytes) {
  std::array<uint32_t, 256> table{};
  for (uint32_t i = 0; i < table.size(); ++i) {
    table[i] = i;
    for (int bit = 0; bit < 8; ++bit) table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xEDB88320 : 0);
  }

  uint32_t crc = ~0U;
  for (const char byte : bytes) crc = crc >> 8 ^ table[(crc ^ byte) & 0xFF];
  return ~crc;
}

// `data` runs on to the archive's end, because the decoder looks a few bytes ahead.
std::string Inflate(std::string_view data, uint64_t size) {
  if (size > INT_MAX || data.size() > INT_MAX) Fail(Exit::kFile, "it is over 2 GB; use .npy files");

  std::string contents(size, '\0');
  const int found = stbi_zlib_decode_noheader_buffer(contents.data(), static_cast<int>(size),
                                                     data.data(), static_cast<int>(data.size()));
  if (found != static_cast<int>(size)) Fail(Exit::kFile, "it is damaged: it does not decompress");
  return contents;
}

// Reads one entry of the central directory, after its signature, and the member that it points to.
// Its size is taken from `room`.
ZipMember ReadMember(std::string_view archive, ByteReader& directory, uint64_t& room) {
  directory.Take(6);
  const uint64_t method = directory.Unsigned(2);
  directory.Take(4);
  const uint64_t checksum = directory.Unsigned(4);
  directory.Take(4);
  const uint64_t size = directory.Unsigned(4);
  const uint64_t name_length = directory.Unsigned(2);
  const uint64_t extra_length = directory.Unsigned(2);
  const uint64_t comment_length = directory.Unsigned(2);
  directory.Take(8);
  const uint64_t offset = directory.Unsigned(4);
  ZipMember member{.name = std::string(directory.Take(name_length))};
  directory.Take(extra_length + comment_length);

  // The member's own header ends in the lengths of a second name and a second extra field.
  ByteReader local(archive, offset + 26);
  const uint64_t local_name_length = local.Unsigned(2);
  local.Take(local_name_length + local.Unsigned(2));

  if (method != kStored && method != kDeflated) {
    Fail(Exit::kFile, member.name, " uses zip method ", method, ", and only deflate can be read");
  }
  if (size > room) Fail(Exit::kFile, "it is damaged: a size is impossible");
  room -= size;

  member.contents = method == kStored ? std::string(local.Take(size)) : Inflate(local.rest(), size);
  if (Crc32(member.contents) != checksum) Fail(Exit::kFile, member.name, " fails its checksum");
  return member;
}

}  // namespace

std::vector<ZipMember> ReadZip(std::string_view archive) {
  const size_t end = archive.rfind(kEndSignature);
  if (end == std::string_view::npos) Fail(Exit::kFile, "it is not a zip archive, or it is cut off");

  ByteReader directory(archive, ByteReader(archive, end + 16).Unsigned(4));
  std::vector<ZipMember> members;
  for (uint64_t room = kHighestRatio * archive.size(); directory.Take(4) == kEntrySignature;) {
    members.push_back(ReadMember(archive, directory, room));
  }
  return members;
}

}  // namespace ortolan::cli
