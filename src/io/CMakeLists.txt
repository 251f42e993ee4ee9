tercet_layer(io SOURCES array_files.cpp cells.cpp csv.cpp npy.cpp LAYERS base)
