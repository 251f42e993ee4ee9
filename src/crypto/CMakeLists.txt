tercet_layer(crypto
  SOURCES identity.cpp fixed_key_hash.cpp key.cpp sha256.cpp stream.cpp wide_aes.cpp
  LAYERS base
  LIBRARIES OpenSSL::Crypto)
