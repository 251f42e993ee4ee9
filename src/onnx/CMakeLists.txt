tercet_layer(onnx
  SOURCES
    activations.cpp allowance.cpp arithmetic.cpp attention.cpp axes.cpp blocks.cpp classical.cpp
    column_names.cpp comparisons.cpp constants.cpp einsum.cpp elementwise.cpp factor_chains.cpp
    folding.cpp functions.cpp gate_functions.cpp gathering.cpp graph.cpp importer.cpp indexing.cpp
    inputs.cpp layers.cpp loading.cpp masks.cpp model.cpp moves.cpp node.cpp normalization.cpp
    notes.cpp operators.cpp patterns.cpp pooling.cpp public_uses.cpp recurrent.cpp reductions.cpp
    reshaping.cpp resize.cpp sizes.cpp sliding.cpp store.cpp tensors.cpp transposed_conv.cpp
    uses.cpp value.cpp
  LAYERS base)
target_include_directories(tercet_onnx SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
# A front end sees only the public API, so it links what implements that without its headers.
target_link_libraries(tercet_onnx INTERFACE tercet_client)
