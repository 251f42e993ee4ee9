tercet_layer(session
  SOURCES appetite.cpp audiences.cpp dry_run.cpp inputs.cpp job.cpp local_roles.cpp
          memory_limit.cpp memory_model.cpp roster.cpp tracer.cpp
  LAYERS plan)
