add_library(fuzz_targets STATIC input_files.cpp programs.cpp tables.cpp targets.cpp)
target_include_directories(fuzz_targets PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(fuzz_targets PRIVATE TERCET_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
target_compile_options(fuzz_targets PRIVATE -O1)
target_link_libraries(fuzz_targets PUBLIC tercet_onnx tercet_paillier
  PRIVATE Boost::headers tercet_warnings)

tercet_test(fuzz SOURCES replay_test.cpp LIBRARIES fuzz_targets)

# Only Clang has libFuzzer, but any compiler checks this file.
add_library(fuzz_entry OBJECT fuzzer.cpp)
target_link_libraries(fuzz_entry PUBLIC fuzz_targets PRIVATE tercet_warnings)
if(CMAKE_CXX_FLAGS MATCHES fuzzer-no-link)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_entry)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
