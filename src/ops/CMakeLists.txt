tercet_layer(ops
  LAYERS protocols
  LIBRARIES Boost::headers)
