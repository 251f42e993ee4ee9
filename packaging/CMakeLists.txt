# What an install has besides the programs, and the .deb that `cpack` makes of it.
install(FILES tercet.bash RENAME tercet DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES tercet-worker@.service DESTINATION lib/systemd/system)
install(FILES sysusers.conf RENAME tercet.conf DESTINATION lib/sysusers.d)
install(FILES ../README.md ../CHANGELOG.md ../SECURITY.md ../LICENSE TYPE DOC)
install(DIRECTORY ../docs TYPE DOC)

if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT tercet.1 DEPENDS tercet_command manual.cmake
    COMMAND ${CMAKE_COMMAND} -DTERCET=$<TARGET_FILE:tercet_command> -DVERSION=${PROJECT_VERSION}
            -P ${CMAKE_CURRENT_SOURCE_DIR}/manual.cmake)
  add_custom_target(tercet_manual ALL DEPENDS tercet.1)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tercet.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The Tercet project")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/postinst)
  # Not the LibTorch device, which fits one PyTorch that Debian does not have.
  set(CPACK_DEB_COMPONENT_INSTALL ON)
  set(CPACK_COMPONENTS_ALL Unspecified)
  set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
  set(CPACK_PACKAGE_DESCRIPTION "The tercet command, and the C++ library with its headers.")
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
  include(CPack)
endif()
