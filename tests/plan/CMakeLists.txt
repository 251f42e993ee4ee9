tercet_test(plan SOURCES chunks_test.cpp plan_test.cpp LAYERS client)
