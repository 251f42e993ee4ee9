tercet_layer(plan
  SOURCES choices.cpp chunks.cpp evaluator.cpp folding.cpp functions.cpp graph.cpp operations.cpp
          operators.cpp passes.cpp place.cpp plan.cpp plan_file.cpp recording.cpp shape_rules.cpp
  LAYERS ops crypto
  LIBRARIES nlohmann_json::nlohmann_json)
