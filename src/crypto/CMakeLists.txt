tercet_layer(crypto HOT
  LAYERS base
  LIBRARIES OpenSSL::Crypto)
