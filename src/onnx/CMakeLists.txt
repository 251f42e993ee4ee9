tercet_layer(onnx
  LAYERS base)
target_include_directories(tercet_onnx SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
# A front end sees only the public API, so it links what implements that without its headers.
target_link_libraries(tercet_onnx INTERFACE tercet_client)
