# What `cmake --install` and the Debian package hold: the command, and the library with its headers.
include(CMakePackageConfigHelpers)

set(config_folder lib/cmake/stillframe)
install(TARGETS stillframe COMPONENT program)
install(TARGETS stillframe_api EXPORT targets DESTINATION lib COMPONENT library)
install(EXPORT targets NAMESPACE stillframe:: FILE stillframeConfig.cmake
  DESTINATION ${config_folder} COMPONENT library)
write_basic_package_version_file(stillframeConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/stillframeConfigVersion.cmake
  DESTINATION ${config_folder} COMPONENT library)
install(DIRECTORY include/stillframe DESTINATION include COMPONENT library
  PATTERN plugin.h EXCLUDE)
install(FILES include/stillframe/plugin.h DESTINATION include/stillframe COMPONENT plugin-header)
install(FILES LICENSE DESTINATION share/doc/stillframe RENAME copyright COMPONENT library)

if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  # The CUDA plugin is left out: Debian has no package of the libraries that it needs.
  set(CPACK_COMPONENTS_ALL program library plugin-header)
  set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
  set(CPACK_DEB_COMPONENT_INSTALL ON)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The Stillframe project")
  set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/dist)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS ca-certificates)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libavdevice${avdevice_major})  # For camera devices.
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)  # This also has it run ldconfig.
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_PACKAGE_DESCRIPTION "It answers questions about videos and images, from a command line, \
a server or C++.")
  include(CPack)
endif()
