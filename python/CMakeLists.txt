# The wheel holds the extension, and the library that it opens: the one that $ORTOLAN_LIBRARY names,
# or else one built here.
cmake_minimum_required(VERSION 3.24)
project(OrtolanWheel CXX)

find_package(Python REQUIRED
  COMPONENTS Interpreter Development.Module NumPy ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cc)
nanobind_add_module(_engine STABLE_ABI NB_STATIC NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN ortolan
  ${sources})
target_compile_features(_engine PRIVATE cxx_std_20)
target_compile_options(_engine PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
target_include_directories(_engine PRIVATE ../include)
target_link_libraries(_engine PRIVATE Python::NumPy ${CMAKE_DL_LIBS})

# The system's C++ library, once loaded, would keep out the newer one that conda's PyTorch needs.
target_link_options(_engine PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL)
install(TARGETS _engine DESTINATION ortolan COMPONENT python)
file(GLOB notice ${nanobind_DIR}/../../nanobind-*.dist-info/licenses/LICENSE)
install(FILES ${notice} DESTINATION ortolan/third-party/nanobind COMPONENT python)

if(DEFINED ENV{ORTOLAN_LIBRARY})
  file(REAL_PATH $ENV{ORTOLAN_LIBRARY} library)
else()
  add_subdirectory(.. engine)
  set(library $<TARGET_FILE:onnxruntime>)
endif()

# onnxruntime-genai looks for it there.
install(PROGRAMS ${library} DESTINATION ortolan/stand_in/onnxruntime/capi RENAME libonnxruntime.so
  COMPONENT python)
