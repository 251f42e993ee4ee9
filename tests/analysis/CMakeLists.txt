tercet_test(analysis SOURCES counts_test.cpp LAYERS analysis)
