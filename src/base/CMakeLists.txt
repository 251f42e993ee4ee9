tercet_layer(base
  SOURCES array.cpp buffer.cpp dtype.cpp files.cpp gather.cpp pulse.cpp shapes.cpp threads.cpp)
target_link_libraries(tercet_base PUBLIC fmt::fmt Threads::Threads)
