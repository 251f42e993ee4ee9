# The target tercet_libtorch, from the folder TERCET_LIBTORCH. LibTorch's own CMake package is not
# used, since that of a wheel asks for a CUDA toolkit.
add_library(tercet_libtorch INTERFACE IMPORTED GLOBAL)
target_include_directories(tercet_libtorch INTERFACE
  ${TERCET_LIBTORCH}/include ${TERCET_LIBTORCH}/include/torch/csrc/api/include)
foreach(name torch_cpu c10)
  if(NOT EXISTS ${TERCET_LIBTORCH}/lib/lib${name}.so)
    message(FATAL_ERROR "TERCET_LIBTORCH is ${TERCET_LIBTORCH}, which has no lib/lib${name}.so. "
      "Set it to the folder that has LibTorch's include/ and lib/.")
  endif()
  target_link_libraries(tercet_libtorch INTERFACE ${TERCET_LIBTORCH}/lib/lib${name}.so)
endforeach()
# conda-forge's build needs the newer libstdc++ that comes with it.
if(EXISTS ${TERCET_LIBTORCH}/lib/libstdc++.so.6)
  target_link_libraries(tercet_libtorch INTERFACE ${TERCET_LIBTORCH}/lib/libstdc++.so.6)
endif()
