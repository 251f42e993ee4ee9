tercet_test(client SOURCES session_test.cpp table_test.cpp widening_test.cpp LAYERS client)
