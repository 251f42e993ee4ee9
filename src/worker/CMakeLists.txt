tercet_layer(worker
  SOURCES codec.cpp committee.cpp config.cpp executor.cpp executor_plans.cpp executor_rounds.cpp
          executor_store.cpp ledger.cpp limits.cpp metrics.cpp policy.cpp proposal.cpp quorum.cpp
          round.cpp server.cpp store.cpp visit.cpp wire.cpp workbench.cpp
  LAYERS party io
  LIBRARIES tomlplusplus::tomlplusplus)
