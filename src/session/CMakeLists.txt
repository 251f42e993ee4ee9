tercet_layer(session SOURCES dry_run.cpp job.cpp local_roles.cpp roster.cpp session.cpp LAYERS plan)
