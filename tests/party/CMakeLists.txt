tercet_test(party
  SOURCES handshake_test.cpp party_test.cpp session_file_test.cpp supply_test.cpp
          training_test.cpp
  LAYERS training)
