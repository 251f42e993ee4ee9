tercet_layer(tables
  LAYERS plan io
  LIBRARIES nlohmann_json::nlohmann_json)
