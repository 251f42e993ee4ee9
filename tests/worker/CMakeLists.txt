add_library(cluster STATIC cluster.cpp)
target_include_directories(cluster PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(cluster PRIVATE TERCET_COMMAND="$<TARGET_FILE:tercet_command>")
target_link_libraries(cluster PUBLIC tercet_client PRIVATE tercet_warnings)
add_dependencies(cluster tercet_command)

tercet_test(worker
  SOURCES approval_test.cpp client_view_test.cpp committee_test.cpp policy_test.cpp
          programs_test.cpp rounds_test.cpp service_test.cpp store_test.cpp
  LAYERS onnx
  LIBRARIES cluster)
target_compile_definitions(worker_test PRIVATE TERCET_DEMO="${PROJECT_SOURCE_DIR}/tools/demo")

# Under TSan this test takes most of the time that it allows itself, so it needs the machine.
if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
  file(CONFIGURE OUTPUT alone.cmake CONTENT
    "set_tests_properties(Service.RefusesQuicklyWhatPassesItsLimits PROPERTIES RUN_SERIAL ON)\n")
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_BINARY_DIR}/alone.cmake)
endif()
