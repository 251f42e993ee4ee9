tercet_layer(net SOURCES address.cpp frame.cpp memory_transport.cpp mesh.cpp text.cpp LAYERS base crypto)
