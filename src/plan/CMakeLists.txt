tercet_layer(plan
  SOURCES chunks.cpp evaluator.cpp graph.cpp operations.cpp operators.cpp passes.cpp plan.cpp
          plan_file.cpp shape_rules.cpp
  LAYERS ops crypto
  LIBRARIES nlohmann_json::nlohmann_json)
