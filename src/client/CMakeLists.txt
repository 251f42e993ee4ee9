tercet_layer(client
  SOURCES client.cpp local_workers.cpp remote_workers.cpp session.cpp session_plans.cpp
  LAYERS worker)
