tercet_layer(client
  LAYERS party worker
  LIBRARIES nlohmann_json::nlohmann_json)
