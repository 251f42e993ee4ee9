target_sources(tercet_command PRIVATE
  advice.cpp drift.cpp fixed_point.cpp limits.cpp report.cpp report_json.cpp sample.cpp
  side_by_side.cpp)
# Optimising the JSON library takes longer than all the time that it could ever save.
set_source_files_properties(report_json.cpp
  TARGET_DIRECTORY tercet_command PROPERTIES COMPILE_OPTIONS -O0)
