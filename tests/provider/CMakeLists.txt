tercet_test(provider SOURCES dealing_test.cpp store_test.cpp LAYERS provider)
