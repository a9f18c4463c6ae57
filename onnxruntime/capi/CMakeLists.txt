# Only these few files are on the path of every run.
ortolan_add_layer(capi DIRECTORY . COLD HOT_FILES "/(containers|run|strings|tensors|value)[.]cc$"
  WITHOUT "/exports[.]cc$" PUBLIC ortolan_headers PRIVATE ortolan_session)
target_compile_definitions(ortolan_capi PRIVATE ORTOLAN_VERSION="${PROJECT_VERSION}")

# A program that was linked against ONNX Runtime imports OrtGetApiBase@VERS_<release>. The dynamic
# linker accepts an unversioned symbol for that, provided that the library defines the version.
set(versions "ORTOLAN { local: _Z*; };\n")
foreach(minor RANGE 4 36)
  foreach(patch RANGE 4)
    string(APPEND versions "VERS_1.${minor}.${patch} {};\n")
  endforeach()
endforeach()
set(version_script ${CMAKE_CURRENT_BINARY_DIR}/versions.map)
file(CONFIGURE OUTPUT ${version_script} CONTENT "${versions}")

add_library(ortolan_exports OBJECT exports.cc)
target_link_libraries(ortolan_exports PRIVATE ortolan_capi ortolan_flags)

add_library(onnxruntime SHARED $<TARGET_OBJECTS:ortolan_exports>)
add_library(Ortolan::onnxruntime ALIAS onnxruntime)
target_link_libraries(onnxruntime
  PUBLIC ortolan_headers PRIVATE ortolan_capi ortolan_flags ${CMAKE_DL_LIBS})
set_target_properties(onnxruntime PROPERTIES SOVERSION 1 LINK_DEPENDS ${version_script})

# Before 1.19, ONNX Runtime's soname held its whole version, and programs ask for that file.
set(old_releases 4.0 5.1 5.2 6.0 7.0 8.0 8.1 9.0 10.0 11.0 11.1 12.0 12.1 13.1 14.0 14.1 15.0 15.1
  16.0 16.1 16.2 16.3 17.0 17.1 17.3 18.0 18.1 18.2)
list(TRANSFORM old_releases PREPEND ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libonnxruntime.so.1.
  OUTPUT_VARIABLE old_names)
set_target_properties(onnxruntime PROPERTIES ORTOLAN_OLD_NAMES "${old_names}")
file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
foreach(name IN LISTS old_names)
  file(CREATE_LINK libonnxruntime.so.1 ${name} SYMBOLIC)
endforeach()

# nodelete: a client may call dlclose while a session that it never released still has threads.
target_link_options(onnxruntime PRIVATE
  LINKER:--version-script=${version_script},--exclude-libs,ALL,--gc-sections,--as-needed,-z,nodelete)
if(ORTOLAN_SANITIZE OR ORTOLAN_SYSTEM_DEPS)
  return()
endif()
target_link_options(onnxruntime PRIVATE -static-libstdc++ -static-libgcc LINKER:--no-undefined)

include(${PROJECT_SOURCE_DIR}/cmake/static_library.cmake)
ortolan_add_static_library(onnxruntime_static ortolan_exports ortolan_capi
  OrtGetApiBase OrtSessionOptionsAppendExecutionProvider_CPU OrtolanGetApi)
add_library(Ortolan::onnxruntime_static ALIAS onnxruntime_static)
target_link_libraries(onnxruntime_static INTERFACE ortolan_headers)
set_target_properties(onnxruntime_static PROPERTIES OUTPUT_NAME onnxruntime)
