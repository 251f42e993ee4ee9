tercet_layer(ring
  SOURCES arithmetic.cpp bilinear.cpp bit_planes.cpp encoding.cpp kernels.cpp packing.cpp ring.cpp
          ring_tensor.cpp
  LAYERS base
  LIBRARIES hwy::hwy)
# Kernels for AVX-512, AVX2, NEON and a portable fallback. Lanes must be known when compiling.
target_compile_definitions(tercet_ring PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
# Words are read through pointers of several widths.
target_compile_options(tercet_ring PUBLIC -fno-strict-aliasing)
