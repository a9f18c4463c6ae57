# Each folder with a CMakeLists.txt holds the tests of the source folder of that name.
file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
if(ORTOLAN_SANITIZE STREQUAL thread)
  list(FILTER folders INCLUDE REGEX "/(base|capi|endurance|session|support)/CMakeLists.txt$")
endif()
foreach(folder IN LISTS folders)
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
