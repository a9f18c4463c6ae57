#include "cli/support/files.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "cli/support/failure.h"
#include "cli/support/text.h"

namespace ortolan::cli {
namespace {

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, FileCloser>;

std::string Utf16ToUtf8(std::string_view bytes, bool big_endian) {
  const auto unit_at = [&](size_t offset) -> char32_t {
    const uint8_t first = bytes[offset];
    const uint8_t second = bytes[offset + 1];
    return big_endian ? first << 8 | second : second << 8 | first;
  };

  std::string text;
  for (size_t offset = 0; offset + 1 < bytes.size(); offset += 2) {
    char32_t code = unit_at(offset);
    const bool starts_pair = code >= 0xD800 && code < 0xDC00 && offset + 3 < bytes.size();
    if (starts_pair) {
      offset += 2;
      code = 0x10000 + ((code & 0x3FF) << 10) + (unit_at(offset) & 0x3FF);
    }
    AppendUtf8(code, text);
  }
  return text;
}

}  // namespace

std::string ReadFile(const Path& path) {
  const File file(std::fopen(path.c_str(), "rb"));
  if (!file) Fail(Exit::kFile, std::strerror(errno));

  std::string contents;
  char block[1 << 16];
  while (const size_t count = std::fread(block, 1, sizeof block, file.get())) {
    contents.append(block, count);
  }
  if (std::ferror(file.get())) Fail(Exit::kFile, std::strerror(errno));
  return contents;
}

std::string DecodeText(std::string text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    text = Utf16ToUtf8(text, text[0] == '\xFE');
  }
  std::string_view rest = text;
  while (rest.starts_with("\xEF\xBB\xBF")) rest.remove_prefix(3);

  if (text.find('\0') != std::string::npos) {
    Fail(Exit::kFile, "it holds zero bytes, so it is not UTF-8 text; save it as UTF-8");
  }
  return absl::StrReplaceAll(rest, {{"\r\r\n", "\n"}, {"\r\n", "\n"}, {"\r", "\n"}});
}

Path DraftOf(const Path& path) {
  return path.parent_path() / absl::StrCat(".draft-", getpid(), "-", path.filename().string());
}

void Publish(const Path& draft, const Path& path) {
  if (std::rename(draft.c_str(), path.c_str()) == 0) return;

  const std::string reason = std::strerror(errno);
  std::remove(draft.c_str());
  Fail(Exit::kFile, "cannot write ", path.string(), ": ", reason);
}

void WriteFileAtomically(const Path& path, std::string_view contents) {
  const Path draft = DraftOf(path);
  const File file(std::fopen(draft.c_str(), "wb"));
  const bool written =
      file && std::fwrite(contents.data(), 1, contents.size(), file.get()) == contents.size() &&
      std::fflush(file.get()) == 0;
  if (!written) {
    const std::string reason = std::strerror(errno);
    std::remove(draft.c_str());
    Fail(Exit::kFile, "cannot write ", path.string(), ": ", reason);
  }
  Publish(draft, path);
}

std::vector<Path> ListFolder(const Path& folder) {
  std::error_code error;
  std::vector<Path> entries;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    if (!entry.path().filename().string().starts_with('.')) entries.push_back(entry.path());
  }
  if (error) Fail(Exit::kFile, folder.string(), ": ", error.message());

  std::ranges::sort(entries, [](const Path& left, const Path& right) {
    return strverscmp(left.c_str(), right.c_str()) < 0;
  });
  return entries;
}

bool Exists(const Path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

bool IsFolder(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

std::string ExtensionOf(const Path& path) {
  return absl::AsciiStrToLower(path.extension().string());
}

}  // namespace ortolan::cli
