tercet_layer(session SOURCES job.cpp local_roles.cpp roster.cpp session.cpp LAYERS plan)
