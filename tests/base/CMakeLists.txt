tercet_test(base SOURCES base_test.cpp fibers_test.cpp LAYERS base)
