tercet_test(generation SOURCES generation_test.cpp LAYERS generation)
