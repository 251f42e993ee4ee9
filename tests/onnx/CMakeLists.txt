tercet_test(onnx
  SOURCES files_test.cpp model_test.cpp model_writer.cpp operator_list_test.cpp refusals_test.cpp
          secrecy_test.cpp
  LAYERS onnx)
target_include_directories(onnx_test SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
