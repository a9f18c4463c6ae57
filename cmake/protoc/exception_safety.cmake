# protobuf is written for programs without exceptions. Where an allocation throws, it leaks what it
# has half built, or later frees a pointer that it never set. These edits put its steps in a safe
# order; tests/endurance/allocation_test.cc shows that they suffice. They are made to copies, in the
# folder of the generated messages, which comes first on the include path.

# Each pattern must match, so that a new version of protobuf cannot drop an edit unnoticed.
function(ortolan_edit file pattern replacement)
  file(READ ${file} before)
  string(REGEX REPLACE "${pattern}" "${replacement}" after "${before}")
  if(after STREQUAL before)
    message(FATAL_ERROR "${file} holds nothing that matches ${pattern}")
  endif()
  file(WRITE ${file} "${after}")
endfunction()

function(ortolan_make_exception_safe folder)
  set(lists ${folder}/google/protobuf/repeated_ptr_field.h)
  configure_file(${protobuf_SOURCE}/src/google/protobuf/repeated_ptr_field.h ${lists} COPYONLY)
  set(statement "[^;]+;\n")

  # A list makes room before it creates an element, and counts the element once it exists.
  ortolan_edit(${lists}
    "(    typename TypeHandler::Type\\* result =\n +TypeHandler::NewFromPrototype)"
    "    if (!rep_ || rep_->allocated_size == total_size_) Reserve(total_size_ + 1);\n\\1")
  ortolan_edit(${lists}
    "(    \\+\\+rep_->allocated_size;\n)(    typename TypeHandler::Type\\* result =${statement})"
    "\\2\\1")
  ortolan_edit(${lists} "our_elems\\[i\\] = new_elem;" "\\0 ++rep_->allocated_size;")

  # A copy starts as a whole, empty object, so that its destructor runs if filling it fails.
  ortolan_edit(${lists} ": RepeatedPtrFieldBase\\(\\) {(\n  MergeFrom)" ": RepeatedPtrField() {\\1")
  set(messages ${folder}/onnx/onnx-ml.pb)
  ortolan_edit(${messages}.cc "\n([A-Za-z_]+)::[A-Za-z_]+\\(const [A-Za-z_]+& from\\)\n  : [^\n]+"
    "\n\\1::\\1(const \\1& from) : \\1() {\n  MergeFrom(from);\n#if 0")
  ortolan_edit(${messages}.cc "  // @@protoc_insertion_point\\(copy_constructor:[^\n]+" "#endif")

  # A member of a union is marked as present once it exists.
  ortolan_edit(${messages}.h "(    set_has_[a-z_]+\\(\\);\n)([^\n]+ = CreateMaybeMessage${statement})"
    "\\2\\1")
endfunction()
