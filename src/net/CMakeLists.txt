tercet_layer(net HOT
  ALONE http_server.cpp
  LAYERS base crypto
  LIBRARIES Boost::headers OpenSSL::SSL)
# Beast is slow to optimise, and answers only for a worker's health and metrics.
set_property(SOURCE http_server.cpp PROPERTY COMPILE_OPTIONS -O1)
