tercet_test(committee SOURCES handshake_test.cpp session_file_test.cpp LAYERS committee)
