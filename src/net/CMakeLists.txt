tercet_layer(net SOURCES address.cpp text.cpp LAYERS base crypto)
