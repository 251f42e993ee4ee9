# Sets TERCET_LIBTORCH to the folder of the PyTorch that the Python package will meet.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
execute_process(
  COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_LIST_DIR}/find_pytorch.py ${PROJECT_BINARY_DIR}/pytorch
  OUTPUT_VARIABLE TERCET_LIBTORCH OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
message(STATUS "Building the PyTorch device for ${TERCET_LIBTORCH}")
