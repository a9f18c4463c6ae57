// Zip archives, as far as NumPy writes them.

#ifndef ORTOLAN_CLI_FORMATS_ZIP_H_
#define ORTOLAN_CLI_FORMATS_ZIP_H_

#include <string>
#include <string_view>
#include <vector>

namespace ortolan::cli {

struct ZipMember {
  std::string name;
  std::string contents;
};

// Unpacks every member, and checks each against its checksum.
std::vector<ZipMember> ReadZip(std::string_view archive);

}  // namespace ortolan::cli

#endif  // ORTOLAN_CLI_FORMATS_ZIP_H_
