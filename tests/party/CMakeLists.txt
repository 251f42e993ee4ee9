tercet_test(party SOURCES party_test.cpp stored_material_test.cpp training_test.cpp
  LAYERS party worker)
set_property(SOURCE stored_material_test.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
