// Shared libraries that are loaded while the program runs.
#pragma once

#include <string>
#include <string_view>

namespace ortolan::os {

// Null on failure, and LibraryError then says why.
void* OpenLibrary(const char* path);
const char* LibraryError();

void CloseLibrary(void* library);

// Null if there is no such symbol. A null `library` stands for all that the program sees.
void* FindSymbol(void* library, const char* name);

// The file that holds the engine, and its folder with the final slash. Empty if that is unknown.
const char* OwnFile();
std::string OwnFolder();

// Another file whose name contains `name`, into whose data the variables of `library` point. Empty
// if there is none.
std::string FindFileBoundTo(void* library, std::string_view name);

}  // namespace ortolan::os
