# Optimising CLI11 and the JSON library takes longer than all the time that it could ever save. The
# files that include them are compiled as one, so that those are read once.
set(unoptimised main.cpp worker_commands.cpp check/report_json.cpp
  measure/bench_report.cpp measure/command_line.cpp measure/cost_report.cpp)
add_library(tercet_command_unoptimised OBJECT ${unoptimised})
set_target_properties(tercet_command_unoptimised PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(tercet_command_unoptimised PRIVATE -O0)
target_include_directories(tercet_command_unoptimised PUBLIC .)
target_link_libraries(tercet_command_unoptimised PUBLIC
  tercet_analysis tercet_generation tercet_party CLI11::CLI11 nlohmann_json::nlohmann_json
  tercet_warnings)

add_executable(tercet_command)
tercet_sources(tercet_command EXCEPT ${unoptimised})
# Of a template's copies the linker keeps the first, so the layers precede the unoptimised files.
get_property(layers GLOBAL PROPERTY TERCET_LAYERS)
foreach(layer IN LISTS layers)
  target_sources(tercet_command PRIVATE $<TARGET_OBJECTS:${layer}>)
endforeach()
target_compile_options(tercet_command PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
target_link_libraries(tercet_command PRIVATE ${layers} tercet_command_unoptimised)
set_target_properties(tercet_command PROPERTIES
  OUTPUT_NAME tercet RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS tercet_command)

set(demo ${PROJECT_SOURCE_DIR}/tools/demo)
set_source_files_properties(support/demo_files.cpp PROPERTIES
  COMPILE_DEFINITIONS TERCET_DEMO_FOLDER="${demo}"
  OBJECT_DEPENDS "${demo}/model.onnx;${demo}/images.npy;${demo}/labels.npy")
