# Puts the library into the wheel: the one that $ORTOLAN_LIBRARY names, or else one built here.
cmake_minimum_required(VERSION 3.24)
project(OrtolanWheel NONE)

if(DEFINED ENV{ORTOLAN_LIBRARY})
  file(REAL_PATH $ENV{ORTOLAN_LIBRARY} library)
else()
  add_subdirectory(.. engine)
  set(library $<TARGET_FILE:onnxruntime>)
endif()
install(PROGRAMS ${library} DESTINATION ortolan RENAME libonnxruntime.so COMPONENT python)
