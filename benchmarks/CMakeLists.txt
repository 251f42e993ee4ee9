find_package(benchmark REQUIRED)

add_executable(tercet_benchmarks kernels.cpp primitives.cpp workloads.cpp)
target_link_libraries(tercet_benchmarks PRIVATE
  tercet_client tercet_analysis benchmark::benchmark_main tercet_warnings)

if(TARGET tercet::torch)
  find_package(ZLIB REQUIRED)
  add_executable(tercet_training_benchmark training.cpp)
  target_compile_options(tercet_training_benchmark PRIVATE -O0)  # its own code takes no time
  target_link_libraries(tercet_training_benchmark PRIVATE
    tercet::torch tercet_torch_fmt ZLIB::ZLIB tercet_warnings)
endif()

if(TERCET_TESTS)
  # Each benchmark checks its result. This runs all but the heavy ones once, and times nothing.
  add_test(NAME benchmarks COMMAND tercet_benchmarks --benchmark_min_time=0
    "--benchmark_filter=-^workload/(relu|multiply|lenet|resnet18)/")
  set_tests_properties(benchmarks PROPERTIES FAIL_REGULAR_EXPRESSION "ERROR OCCURRED")
endif()
