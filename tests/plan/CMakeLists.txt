tercet_test(plan
  SOURCES chunks_test.cpp magnitudes_test.cpp operators_test.cpp plan_test.cpp reference_test.cpp
          schedule_test.cpp version_2_test.cpp
  LAYERS analysis)
