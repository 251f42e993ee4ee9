tercet_layer(training
  SOURCES builder.cpp checkpoints.cpp headers.cpp order.cpp provenance.cpp start.cpp step.cpp
          trainer.cpp
  LAYERS worker)
