tercet_test(base SOURCES base_test.cpp LAYERS base)
