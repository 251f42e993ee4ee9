tercet_test(protocols
  SOURCES conformance_test.cpp cost_test.cpp harness.cpp privacy_test.cpp
  LAYERS session)
