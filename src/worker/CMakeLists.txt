tercet_layer(worker
  LAYERS committee tables
  LIBRARIES tomlplusplus::tomlplusplus)
