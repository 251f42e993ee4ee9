tercet_layer(analysis LAYERS onnx runtime)
