tercet_layer(provider HOT
  LAYERS ring crypto net
  LIBRARIES OpenSSL::Crypto)
