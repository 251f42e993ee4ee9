tercet_layer(party
  SOURCES handshake.cpp participant.cpp party.cpp session_draft.cpp session_file.cpp
  LAYERS base crypto net session
  LIBRARIES tomlplusplus::tomlplusplus)
set_property(SOURCE handshake.cpp PROPERTY COMPILE_DEFINITIONS TERCET_VERSION="${PROJECT_VERSION}")
