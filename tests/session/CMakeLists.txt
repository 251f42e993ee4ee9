tercet_test(session SOURCES operations_test.cpp session_test.cpp LAYERS session)
