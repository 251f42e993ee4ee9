tercet_test(client SOURCES session_test.cpp widening_test.cpp LAYERS client)
