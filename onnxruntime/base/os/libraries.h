// Shared libraries that are loaded while the program runs.
#pragma once

#include <string>

namespace ortolan::os {

// Null on failure, and LibraryError then says why.
void* OpenLibrary(const char* path);
const char* LibraryError();

void CloseLibrary(void* library);

// Null if there is no such symbol. A null `library` stands for all that the program sees.
void* FindSymbol(void* library, const char* name);

// The folder of the file that holds the engine, with its final slash. Empty if that is unknown.
std::string OwnFolder();

}  // namespace ortolan::os
