find_package(benchmark REQUIRED)

add_executable(tercet_benchmarks kernels.cpp primitives.cpp workloads.cpp)
target_link_libraries(tercet_benchmarks PRIVATE
  tercet_client tercet_workloads benchmark::benchmark_main tercet_warnings)

if(TERCET_TESTS)
  # Each benchmark checks its result. This runs all but the heavy ones once, and times nothing.
  add_test(NAME benchmarks COMMAND tercet_benchmarks --benchmark_min_time=0
    "--benchmark_filter=-^workload/(relu|multiply|lenet|resnet18)/")
  set_tests_properties(benchmarks PROPERTIES FAIL_REGULAR_EXPRESSION "ERROR OCCURRED")
endif()
