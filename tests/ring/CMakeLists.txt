tercet_test(ring SOURCES encoding_test.cpp kernels_test.cpp LAYERS ring LIBRARIES rapidcheck)
