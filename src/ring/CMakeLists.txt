tercet_layer(ring
  SOURCES arithmetic.cpp bilinear.cpp bit_planes.cpp encoding.cpp kernels.cpp limb_kernels.cpp
          packing.cpp ring.cpp ring_tensor.cpp wide.cpp
  LAYERS base
  LIBRARIES tercet_highway Boost::headers)
# Words are read through pointers of several widths.
target_compile_options(tercet_ring PUBLIC -fno-strict-aliasing)
