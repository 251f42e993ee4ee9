tercet_layer(provider SOURCES dealing.cpp links.cpp LAYERS ring crypto net)
