# What `cmake --install` lays out: the libraries, the headers, the tool, and the files by which
# CMake and pkg-config find them. None of those holds an absolute path, so the tree can be moved.

# The tool looks for the library in ../lib.
set(CMAKE_INSTALL_LIBDIR lib CACHE PATH "Where libraries are installed")
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set_target_properties(ortolan_headers PROPERTIES EXPORT_NAME headers)
set(libraries onnxruntime)
if(TARGET onnxruntime_static)
  list(APPEND libraries onnxruntime_static)
endif()
install(TARGETS ${libraries} ortolan_headers EXPORT Ortolan
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
get_target_property(old_names onnxruntime ORTOLAN_OLD_NAMES)
install(FILES ${old_names} TYPE LIB)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ortolan TYPE INCLUDE)

# The licence of each dependency that is compiled in goes with the binaries.
set(documents ${CMAKE_INSTALL_DATADIR}/doc/ortolan)
function(ortolan_install_notices name)
  if(${name}_SOURCE)
    list(TRANSFORM ARGN PREPEND ${${name}_SOURCE}/)
    install(FILES ${ARGN} DESTINATION ${documents}/third-party/${name})
  endif()
endfunction()

install(FILES LICENSE NOTICE DESTINATION ${documents})
set(onnx_notices onnx-${pin_onnx_VERSION}.dist-info/licenses)
ortolan_install_notices(onnx ${onnx_notices}/LICENSE ${onnx_notices}/NOTICE)
ortolan_install_notices(eigen COPYING.MPL2 COPYING.BSD COPYING.README)
ortolan_install_notices(nlohmann_json LICENSE.MIT)
ortolan_install_notices(protozero LICENSE.md LICENSE.from_folly)
foreach(name protobuf abseil re2 cpuinfo cli11 stb)
  ortolan_install_notices(${name} LICENSE)
endforeach()

if(TARGET ortolan_cli)
  install(TARGETS ortolan_cli)
  install(FILES demo/digits.onnx demo/digit.png DESTINATION ${CMAKE_INSTALL_DATADIR}/ortolan/demo)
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
if(TARGET onnxruntime_static)
  ortolan_install_pkg_config(ortolan-static "-l:libonnxruntime.a -lm -lpthread -ldl")
endif()
