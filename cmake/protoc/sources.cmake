# Sets <result> to the .cc files that protobuf's own build lists for <library>.
function(protobuf_sources library result)
  file(READ ${protobuf_SOURCE}/cmake/${library}.cmake text)
  string(REGEX MATCHALL "/src/google/protobuf/[a-z0-9_/.]*\\.cc" files "${text}")
  list(TRANSFORM files PREPEND ${protobuf_SOURCE})
  set(${result} ${files} PARENT_SCOPE)
endfunction()
