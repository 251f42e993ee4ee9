tercet_test(provider SOURCES dealing_test.cpp material_file_test.cpp LAYERS provider)
