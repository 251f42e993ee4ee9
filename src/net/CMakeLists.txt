tercet_layer(net
  SOURCES address.cpp connect.cpp doorway.cpp frame.cpp greeting.cpp hello.cpp inbox.cpp line.cpp
          link.cpp
          memory_transport.cpp mesh.cpp reception.cpp roll_call.cpp shaping.cpp socket_buffer.cpp
          socket_transport.cpp switchboard.cpp text.cpp tls.cpp
  LAYERS base crypto
  LIBRARIES Boost::headers OpenSSL::SSL)
