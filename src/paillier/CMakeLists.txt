tercet_layer(paillier
  LAYERS base
  LIBRARIES OpenSSL::Crypto tercet_crypto)
