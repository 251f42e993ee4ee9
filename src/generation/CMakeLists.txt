tercet_layer(generation LAYERS client onnx)
