tercet_test(torch
  SOURCES device_test.cpp gradients_test.cpp secrecy_test.cpp training_test.cpp
  LAYERS party
  LIBRARIES tercet::torch tercet_torch_fmt cluster)
target_compile_options(torch_test PRIVATE -O0)

add_library(record_received MODULE ../support/record_received.cpp)
add_dependencies(torch_test record_received)
set_source_files_properties(secrecy_test.cpp PROPERTIES
  COMPILE_DEFINITIONS TERCET_RECORD_RECEIVED="$<TARGET_FILE:record_received>")
