tercet_test(measure SOURCES reference_test.cpp LAYERS workloads)
