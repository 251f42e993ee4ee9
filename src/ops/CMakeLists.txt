tercet_layer(ops
  SOURCES arithmetic.cpp comparison.cpp curves.cpp division.cpp factors.cpp guard.cpp logic.cpp look_up.cpp
          normalization.cpp pieces.cpp pooling.cpp powers.cpp rounding.cpp sorting.cpp value.cpp
          tables/octaves.cpp tables/splines.cpp
  LAYERS protocols
  LIBRARIES Boost::headers)
