add_library(views OBJECT harness.cpp views_test.cpp)
target_include_directories(views PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(views PUBLIC tercet_runtime GTest::gtest PRIVATE tercet_warnings)

add_library(defences OBJECT relay.cpp defences_test.cpp)
target_include_directories(defences PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(defences PUBLIC tercet_protocols GTest::gmock PRIVATE tercet_warnings)

tercet_test(protocols
  SOURCES cheating_test.cpp conformance_test.cpp cost_test.cpp privacy_test.cpp
          ranges_test.cpp ranking_test.cpp threads_test.cpp
  LAYERS runtime
  LIBRARIES views defences)

# Builds `tests` with one safeguard cut out of a copy of a protocol's file. The copy takes the place
# of the real file when linking, so the product needs no switch.
function(build_without name tests file safeguard without)
  set(original ${PROJECT_SOURCE_DIR}/protocols/${file})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${original})
  file(READ ${original} text)
  string(REPLACE "${safeguard}" "${without}" changed "${text}")
  if(changed STREQUAL text)
    message(FATAL_ERROR "${file} no longer has \"${safeguard}\"; update ${name}")
  endif()
  file(GENERATE OUTPUT ${name}.cpp CONTENT "${changed}")
  add_executable(${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_link_libraries(${name} PRIVATE ${tests} GTest::gtest_main)
endfunction()

function(expect_leak name file safeguard without test)
  build_without(${name} views ${file} "${safeguard}" "${without}")
  add_test(NAME Leak.${name} COMMAND ${name} --gtest_filter=*/${test})
  set_tests_properties(Leak.${name} PROPERTIES PASS_REGULAR_EXPRESSION "depends on the input")
endfunction()

# Published SecureNN code scales and shuffles its messages, but does not pad them.
expect_leak(snn_without_pads snn/snn.cpp "holders.refresh(" "(" snn_role_2_owner_0)
expect_leak(snn_without_factors snn/snn.cpp "own * factors" "own" snn_role_2_owner_0)
expect_leak(snn_without_rotation snn/snn.cpp "slots.rotate(own * factors, places)" "own * factors"
  snn_role_2_owner_0)
expect_leak(replicated_without_zero_sharing replicated/replicated.cpp "all_.refresh(part)" "part"
  replicated_role_0_owner_1)

function(expect_cheat test file safeguard without)
  build_without(Undefended${test} defences spdz2k/${file} "${safeguard}" "${without}")
  target_compile_options(Undefended${test} PRIVATE -O0)
  add_test(NAME Undefended.${test} COMMAND Undefended${test} --gtest_filter=Defence.${test})
  set_tests_properties(Undefended.${test} PROPERTIES PASS_REGULAR_EXPRESSION "1 FAILED TEST")
endfunction()

expect_cheat(OfNumbers mac_check.cpp "if (total.shape().empty())" "if (false)")
expect_cheat(OfBits mac_check.cpp "if (!total.shape().empty())" "if (false)")
expect_cheat(AgainstErrorsThatCancel mac_check.cpp " * coefficients.draw(ring, residue.shape())" "")
expect_cheat(BeforeAnOutput outputs.cpp "scheme.check.verify()" "")
expect_cheat(OfAnOutput scheme.cpp "check.verify()" "")
expect_cheat(OfTheCoin mac_check.cpp "differ(digest_of(texts), promised)" "false")
expect_cheat(AgainstAProviderThatWasToldOtherShapes mac_check.cpp
  "shapes_.insert(shapes_.end(), shape.begin(), shape.end())" "")
expect_cheat(AgainstASumThatIsChosenLast mac_check.cpp
  "differ(commitment_of(holder, theirs)," "false && differ(theirs[0],")
expect_cheat(AgainstAnEchoedCommitment mac_check.cpp "{holder.index}" "{0}")
expect_cheat(OfWhatACommitmentHides mac_check.cpp "private_seed()" "scalar(Ring::bits(128), 0)")
expect_cheat(AgainstDifferentValuesForDifferentPeers mac_check.cpp
  "differ(theirs[1], promise[1])" "false")
expect_cheat(AgainstASecondTryUnderTheSameKeys mac_check.cpp "are_keys_retired_ = true" "")
expect_cheat(OfEachTurnOfAShuffle shuffle.cpp "scheme.check.expect_zero" "")
expect_cheat(OfAnInputsBounds inputs.cpp "input.bounds.value_or" "")
expect_cheat(OfSavedShares outputs.cpp "if (differ(" "if (false && differ(")
expect_cheat(OfAClientsInputAndAnswer outputs.cpp "!is_mask &&" "false &&")
