tercet_layer(committee
  LAYERS runtime io
  LIBRARIES tomlplusplus::tomlplusplus)
set_property(SOURCE handshake.cpp PROPERTY COMPILE_DEFINITIONS TERCET_VERSION="${PROJECT_VERSION}")
