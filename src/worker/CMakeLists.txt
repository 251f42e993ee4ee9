tercet_layer(worker
  SOURCES averages.cpp client_shares.cpp codec.cpp committee.cpp config.cpp executor.cpp
          executor_look_up.cpp executor_rounds.cpp executor_runs.cpp executor_serving.cpp
          executor_store.cpp host.cpp limits.cpp metrics.cpp policy.cpp proposal.cpp quorum.cpp
          release_log.cpp rotation.cpp round.cpp run_counts.cpp saved.cpp sealed.cpp server.cpp
          store.cpp visit.cpp wire.cpp workbench.cpp
  LAYERS party io
  LIBRARIES tomlplusplus::tomlplusplus)
