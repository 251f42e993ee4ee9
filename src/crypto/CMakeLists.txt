tercet_layer(crypto SOURCES identity.cpp fixed_key_hash.cpp key.cpp sha256.cpp stream.cpp LAYERS base LIBRARIES OpenSSL::Crypto)
