tercet_layer(protocols HOT
  ALONE fss/levels.cpp snn/slots.cpp replicated/replicated.cpp snn/snn.cpp
        spdz2k/inputs.cpp spdz2k/mac_check.cpp spdz2k/outputs.cpp spdz2k/scheme.cpp
        spdz2k/shuffle.cpp
  LAYERS provider
  LIBRARIES tercet_highway)
