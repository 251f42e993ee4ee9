tercet_layer(crypto SOURCES identity.cpp key.cpp sha256.cpp stream.cpp LAYERS base LIBRARIES OpenSSL::Crypto)
