tercet_layer(base HOT)
target_link_libraries(tercet_base PUBLIC fmt::fmt Threads::Threads)
