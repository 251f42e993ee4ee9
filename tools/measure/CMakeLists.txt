target_sources(tercet_command PRIVATE command_line.cpp)
set_source_files_properties(command_line.cpp TARGET_DIRECTORY tercet_command
  PROPERTIES COMPILE_OPTIONS -O0)
