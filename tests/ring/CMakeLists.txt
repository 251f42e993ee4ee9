tercet_test(ring SOURCES encoding_test.cpp kernels_test.cpp same_work_test.cpp
  LAYERS ring LIBRARIES rapidcheck)
