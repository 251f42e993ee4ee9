tercet_layer(net HOT
  LAYERS base crypto
  LIBRARIES Boost::headers OpenSSL::SSL)
