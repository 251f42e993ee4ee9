tercet_layer(worker
  LAYERS committee
  LIBRARIES tomlplusplus::tomlplusplus)
