tercet_layer(base HOT LIBRARIES Boost::context)
target_link_libraries(tercet_base PUBLIC fmt::fmt Threads::Threads)
# Public values are folded at every role, and a fused multiply-add would round them differently.
target_compile_options(tercet_base PUBLIC -ffp-contract=off)
# ASan would put a fiber's outermost frames in memory of the thread that made it, which may end first.
if(CMAKE_CXX_FLAGS MATCHES -fsanitize=address AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  set_property(SOURCE fibers.cpp PROPERTY COMPILE_OPTIONS -fsanitize-address-use-after-return=never)
endif()
