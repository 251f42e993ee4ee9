tercet_layer(plan
  LAYERS ops crypto
  LIBRARIES nlohmann_json::nlohmann_json)
