tercet_test(crypto SOURCES identity_test.cpp noise_test.cpp symmetric_test.cpp LAYERS crypto LIBRARIES OpenSSL::Crypto)
