# What `cmake --install` lays out: the libraries, the headers, the tool, and the files by which
# CMake and pkg-config find them. None of those holds an absolute path, so the tree can be moved.

# The tool looks for the library in ../lib.
set(CMAKE_INSTALL_LIBDIR lib CACHE PATH "Where libraries are installed")
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set_target_properties(ortolan_headers PROPERTIES EXPORT_NAME headers)
install(TARGETS onnxruntime onnxruntime_static ortolan_headers EXPORT Ortolan
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ortolan TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/ortolan)
if(TARGET ortolan_cli)
  install(TARGETS ortolan_cli)
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Ortolan)
install(EXPORT Ortolan NAMESPACE Ortolan:: FILE OrtolanConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(OrtolanConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/OrtolanConfigVersion.cmake DESTINATION ${package_folder})

function(ortolan_install_pkg_config name libraries)
  file(RELATIVE_PATH headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(${PROJECT_SOURCE_DIR}/cmake/ortolan.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
ortolan_install_pkg_config(ortolan "-lonnxruntime")
ortolan_install_pkg_config(ortolan-static "-l:libonnxruntime.a -lstdc++ -lm -lpthread -ldl")
