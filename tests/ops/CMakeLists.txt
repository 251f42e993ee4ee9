tercet_test(ops
  SOURCES attention_test.cpp choices_test.cpp factors_test.cpp functions_test.cpp
          guard_test.cpp max_abs_test.cpp operations_test.cpp reuse_test.cpp
  LAYERS client)
