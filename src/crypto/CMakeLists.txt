tercet_layer(crypto SOURCES key.cpp sha256.cpp stream.cpp LAYERS base LIBRARIES OpenSSL::Crypto)
