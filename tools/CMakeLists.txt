add_executable(tercet_command
  main.cpp check.cpp compile.cpp demo.cpp init.cpp inspect.cpp keygen.cpp party.cpp preprocess.cpp
  query.cpp run.cpp search.cpp serve.cpp worker.cpp worker_commands.cpp
  support/audience.cpp support/child_process.cpp support/console.cpp support/costs.cpp
  support/demo_files.cpp support/input_files.cpp support/launcher.cpp support/model_files.cpp
  support/model_plan.cpp
  support/named_values.cpp support/party_files.cpp support/picture.cpp support/recording.cpp
  support/report.cpp support/result_files.cpp support/signals.cpp support/temporary_folder.cpp)
target_include_directories(tercet_command PRIVATE .)
target_link_libraries(tercet_command PRIVATE
  tercet_client tercet_onnx tercet_training CLI11::CLI11 nlohmann_json::nlohmann_json
  tercet_warnings)
set_target_properties(tercet_command PROPERTIES
  OUTPUT_NAME tercet RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS tercet_command)

set(demo ${CMAKE_CURRENT_SOURCE_DIR}/demo)
set_source_files_properties(support/demo_files.cpp PROPERTIES
  COMPILE_DEFINITIONS TERCET_DEMO_FOLDER="${demo}"
  OBJECT_DEPENDS "${demo}/model.onnx;${demo}/images.npy;${demo}/labels.npy")
# Optimising CLI11 takes longer than all the time that it could ever save.
set_source_files_properties(main.cpp worker_commands.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_subdirectory(check)
add_subdirectory(measure)
