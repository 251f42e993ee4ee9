tercet_test(net
  SOURCES acceptor_test.cpp connect_test.cpp fault_test.cpp http_server_test.cpp
          loopback_roles.cpp mesh_test.cpp shaping_test.cpp wire_test.cpp
  LAYERS net
  LIBRARIES OpenSSL::SSL)
# It replaces the resolver, so it is a program of its own.
tercet_test(resolver SOURCES resolver_test.cpp LAYERS net)
