find_package(benchmark REQUIRED)

add_executable(tercet_benchmarks kernels.cpp primitives.cpp)
target_link_libraries(tercet_benchmarks PRIVATE
  tercet_session benchmark::benchmark_main tercet_warnings)

if(TERCET_TESTS)
  # Each benchmark checks its result. This runs them all once, and times nothing.
  add_test(NAME benchmarks COMMAND tercet_benchmarks --benchmark_min_time=0)
  set_tests_properties(benchmarks PROPERTIES FAIL_REGULAR_EXPRESSION "ERROR OCCURRED")
endif()
