tercet_test(session SOURCES dry_run_test.cpp operations_test.cpp session_test.cpp LAYERS session)
