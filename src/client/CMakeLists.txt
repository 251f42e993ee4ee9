tercet_layer(client
  LAYERS worker
  LIBRARIES nlohmann_json::nlohmann_json)
