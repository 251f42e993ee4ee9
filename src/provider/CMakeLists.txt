tercet_layer(provider SOURCES dealing.cpp transfer.cpp LAYERS ring crypto net)
