tercet_test(client SOURCES session_test.cpp LAYERS client)
