tercet_test(runtime SOURCES dry_run_test.cpp runner_test.cpp LAYERS client)
