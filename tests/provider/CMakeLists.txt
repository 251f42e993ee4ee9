tercet_test(provider SOURCES dealing_test.cpp LAYERS provider)
