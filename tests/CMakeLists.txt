find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

set(seconds_for_a_test 300)
if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
  set(seconds_for_a_test 1800)
endif()

# tercet_test(NAME SOURCES ... LAYERS ... [LIBRARIES ...]) builds and registers NAME_test.
function(tercet_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LAYERS;LIBRARIES")
  list(TRANSFORM arg_LAYERS PREPEND tercet_)
  add_executable(${name}_test ${arg_SOURCES})
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(${name}_test PRIVATE
    TERCET_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
  set_target_properties(${name}_test PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(${name}_test PRIVATE -O1)  # halves the time that tests take to compile
  target_link_libraries(${name}_test PRIVATE
    ${arg_LAYERS} ${arg_LIBRARIES} GTest::gmock GTest::gtest_main tercet_warnings)
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
    PROPERTIES TIMEOUT ${seconds_for_a_test} LABELS ${name})
endfunction()

foreach(layer base ring crypto io net provider protocols ops plan runtime committee party worker
              client onnx generation analysis fuzz)
  add_subdirectory(${layer})
endforeach()
if(TARGET tercet::torch)
  add_subdirectory(torch)
endif()
