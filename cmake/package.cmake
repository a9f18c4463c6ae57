# The target `tarball`: what `cmake --install` lays out, stripped, as one archive with its checksum.

set(ORTOLAN_DIST ${PROJECT_SOURCE_DIR}/dist CACHE PATH "Where the target tarball writes")
string(REGEX REPLACE "^arm$" armv7 machine ${ORTOLAN_TARGET_ARCH})
set(name ortolan-${PROJECT_VERSION}-linux-${machine})
set(stage ${PROJECT_BINARY_DIR}/stage)

add_custom_target(tarball
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${stage}
  COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${stage}/${name} --strip
  COMMAND ${CMAKE_COMMAND} -E make_directory ${ORTOLAN_DIST}
  COMMAND ${CMAKE_COMMAND} -E chdir ${ORTOLAN_DIST}
    tar --create --gzip --sort=name --owner=0 --group=0 --numeric-owner
      --file ${name}.tar.gz --directory ${stage} ${name}
  COMMAND ${CMAKE_COMMAND} -E chdir ${ORTOLAN_DIST}
    ${CMAKE_COMMAND} -E sha256sum ${name}.tar.gz > ${ORTOLAN_DIST}/${name}.tar.gz.sha256
  DEPENDS onnxruntime onnxruntime_static ortolan_cli
  COMMENT "Writing ${ORTOLAN_DIST}/${name}.tar.gz")
