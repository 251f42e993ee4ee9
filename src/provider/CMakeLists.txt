tercet_layer(provider
  SOURCES checksum.cpp dealing.cpp links.cpp store.cpp store_file.cpp store_format.cpp
          store_writer.cpp
  LAYERS ring crypto net
  LIBRARIES OpenSSL::Crypto)
