add_library(views OBJECT harness.cpp views_test.cpp)
target_include_directories(views PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(views PUBLIC tercet_runtime GTest::gtest PRIVATE tercet_warnings)

tercet_test(protocols
  SOURCES conformance_test.cpp cost_test.cpp privacy_test.cpp ranges_test.cpp ranking_test.cpp
          threads_test.cpp
  LAYERS runtime
  LIBRARIES views)

# Builds the test of views with one safeguard cut out of a copy of a protocol, and expects it to find
# the leak. The copy takes the place of the real file when linking, so the product needs no switch.
function(expect_leak name file safeguard without test)
  set(original ${PROJECT_SOURCE_DIR}/protocols/${file})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${original})
  file(READ ${original} text)
  string(REPLACE "${safeguard}" "${without}" changed "${text}")
  if(changed STREQUAL text)
    message(FATAL_ERROR "${file} no longer has \"${safeguard}\"; update ${name}")
  endif()
  file(GENERATE OUTPUT ${name}.cpp CONTENT "${changed}")
  add_executable(${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_link_libraries(${name} PRIVATE views GTest::gtest_main)
  add_test(NAME Leak.${name} COMMAND ${name} --gtest_filter=*/${test})
  set_tests_properties(Leak.${name} PROPERTIES PASS_REGULAR_EXPRESSION "depends on the input")
endfunction()

# Published SecureNN code scales and shuffles its messages, but does not pad them.
expect_leak(snn_without_pads snn/snn.cpp "holders.refresh(" "(" snn_role_2_owner_0)
expect_leak(snn_without_factors snn/snn.cpp "own * factors" "own" snn_role_2_owner_0)
expect_leak(snn_without_rotation snn/snn.cpp "slots.rotate(own * factors, places)" "own * factors"
  snn_role_2_owner_0)
expect_leak(replicated_without_zero_sharing replicated/replicated.cpp "all_.refresh(part)" "part"
  replicated_role_0_owner_1)
