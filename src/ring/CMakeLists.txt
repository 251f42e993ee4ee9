tercet_layer(ring HOT
  ALONE bit_planes.cpp digit_product.cpp kernels.cpp wide.cpp
  LAYERS base
  LIBRARIES tercet_highway Boost::headers)
# Words are read through pointers of several widths.
target_compile_options(tercet_ring PUBLIC -fno-strict-aliasing)
