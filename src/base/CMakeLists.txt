tercet_layer(base HOT LIBRARIES Boost::context)
target_link_libraries(tercet_base PUBLIC fmt::fmt Threads::Threads)
# Public values are folded at every role, and a fused multiply-add would round them differently.
target_compile_options(tercet_base PUBLIC -ffp-contract=off)
