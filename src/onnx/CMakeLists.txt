tercet_layer(onnx
  SOURCES
    arithmetic.cpp constants.cpp folding.cpp graph.cpp importer.cpp indexing.cpp inputs.cpp
    layers.cpp loading.cpp model.cpp moves.cpp node.cpp notes.cpp operators.cpp reductions.cpp
    reshaping.cpp sizes.cpp sliding.cpp store.cpp tensors.cpp uses.cpp value.cpp
          blocks.cpp einsum.cpp gathering.cpp normalization.cpp recurrent.cpp resize.cpp transposed_conv.cpp
  LAYERS base)
target_include_directories(tercet_onnx SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
# A front end sees only the public API, so it links what implements that without its headers.
target_link_libraries(tercet_onnx INTERFACE tercet_session)
