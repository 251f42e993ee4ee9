tercet_layer(committee
  LAYERS runtime io
  LIBRARIES tomlplusplus::tomlplusplus)
target_compile_definitions(tercet_committee PRIVATE TERCET_VERSION="${PROJECT_VERSION}")
