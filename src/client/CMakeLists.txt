tercet_layer(client
  SOURCES client.cpp difference.cpp federation.cpp local_workers.cpp remote_workers.cpp session.cpp
          session_plans.cpp workers.cpp
  LAYERS worker)
