tercet_test(measure SOURCES counts_test.cpp reference_test.cpp LAYERS workloads session)
