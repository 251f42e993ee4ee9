tercet_layer(party
  SOURCES binding.cpp handshake.cpp participant.cpp party.cpp preprocessing.cpp session_draft.cpp
          session_file.cpp spent_runs.cpp supply.cpp
  LAYERS base crypto net provider session
  LIBRARIES tomlplusplus::tomlplusplus)
set_property(SOURCE handshake.cpp PROPERTY COMPILE_DEFINITIONS TERCET_VERSION="${PROJECT_VERSION}")
