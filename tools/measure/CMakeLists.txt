# The workloads and their check, which the Google Benchmark targets share with the command.
add_library(tercet_workloads STATIC
  answer_key.cpp reference.cpp reference_axes.cpp reference_elementwise.cpp reference_layers.cpp
  reference_moves.cpp workloads.cpp)
target_include_directories(tercet_workloads PUBLIC ${PROJECT_SOURCE_DIR}/tools)
target_link_libraries(tercet_workloads PUBLIC tercet_plan PRIVATE tercet_warnings)

target_sources(tercet_command PRIVATE
  bench.cpp bench_report.cpp chart.cpp command_line.cpp cost.cpp cost_report.cpp floor.cpp
  forecast.cpp links.cpp subject.cpp table.cpp time_model.cpp trial.cpp)
target_link_libraries(tercet_command PRIVATE tercet_workloads)
# Optimising CLI11 and the JSON library takes longer than all the time that it could ever save.
set_source_files_properties(bench_report.cpp command_line.cpp cost_report.cpp
  TARGET_DIRECTORY tercet_command PROPERTIES COMPILE_OPTIONS -O0)
