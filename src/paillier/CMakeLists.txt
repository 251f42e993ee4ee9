tercet_layer(paillier
  SOURCES arithmetic.cpp encryption.cpp files.cpp integer.cpp keys.cpp results.cpp
  LAYERS base
  LIBRARIES OpenSSL::Crypto tercet_crypto)
