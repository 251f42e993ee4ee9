tercet_layer(training
  SOURCES builder.cpp checkpoints.cpp order.cpp start.cpp step.cpp trainer.cpp
  LAYERS worker)
