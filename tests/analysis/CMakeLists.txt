tercet_test(analysis SOURCES counts_test.cpp reference_test.cpp LAYERS analysis)
