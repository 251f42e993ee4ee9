tercet_layer(ops SOURCES arithmetic.cpp comparison.cpp pooling.cpp value.cpp LAYERS protocols)
