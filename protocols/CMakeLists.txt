tercet_layer(protocols
  SOURCES registry.cpp rehearsal.cpp share.cpp
          common/additive.cpp common/committee.cpp common/masked.cpp common/products.cpp
          common/tree_comparator.cpp common/truncation.cpp
          beaver/beaver.cpp
          plain/plain.cpp
  LAYERS provider)
