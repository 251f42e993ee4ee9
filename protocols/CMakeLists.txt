tercet_layer(protocols
  SOURCES alone.cpp protocol.cpp registry.cpp rehearsal.cpp share.cpp
          common/additive.cpp common/committee.cpp common/masked.cpp common/products.cpp
          common/tree_comparator.cpp common/truncation.cpp
          beaver/any_modulus.cpp beaver/beaver.cpp
          fss/fss.cpp fss/levels.cpp fss/point_function.cpp
          plain/plain.cpp
          replicated/replicated.cpp
          snn/slots.cpp snn/snn.cpp
  LAYERS provider
  LIBRARIES tercet_highway)
