tercet_layer(session
  SOURCES dry_run.cpp inputs.cpp job.cpp local_roles.cpp memory_model.cpp roster.cpp tracer.cpp
  LAYERS plan)
