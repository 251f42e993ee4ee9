tercet_test(torch
  SOURCES device_test.cpp gradients_test.cpp training_test.cpp
  LAYERS training
  LIBRARIES tercet::torch tercet_torch_fmt cluster)
target_compile_options(torch_test PRIVATE -O0)
