tercet_layer(protocols HOT
  ALONE fss/levels.cpp snn/slots.cpp replicated/replicated.cpp snn/snn.cpp
  LAYERS provider
  LIBRARIES tercet_highway)
