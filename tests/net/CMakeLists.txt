tercet_test(net
  SOURCES cast.cpp connect_test.cpp fault_test.cpp mesh_test.cpp shaping_test.cpp
          visitor_test.cpp wire_test.cpp
  LAYERS net
  LIBRARIES OpenSSL::SSL)
# It replaces the resolver, so it is a program of its own.
tercet_test(resolver SOURCES resolver_test.cpp LAYERS net)
