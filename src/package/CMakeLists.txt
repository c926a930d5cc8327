# What `make install` installs, and the Debian package of the same files.

include(GNUInstallDirs)

configure_file(lehmer.1.in lehmer.1 @ONLY)
# The raw format stores no path, and rejects the default ENCODING.
file(ARCHIVE_CREATE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/lehmer.1.gz PATHS ${CMAKE_CURRENT_BINARY_DIR}/lehmer.1
     FORMAT raw COMPRESSION GZip ENCODING OEM)

install(TARGETS lehmer)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/lehmer.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES completion.sh DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME lehmer)
install(FILES lehmer@.service DESTINATION lib/systemd/system)
install(PROGRAMS lehmer-slurm.sh DESTINATION ${CMAKE_INSTALL_DATADIR}/lehmer)
# Laid out as in the project, so that the pages' links hold.
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md ${PROJECT_SOURCE_DIR}/CUDALucas.ini
        TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The lehmer maintainers" CACHE STRING "The Maintainer field of the Debian package")
set(CPACK_PACKAGE_DESCRIPTION "The GPU work of the Great Internet Mersenne Prime Search: Lucas-Lehmer and
probable-prime tests, proofs, P-1, trial factoring and ECM.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION math)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
if(why_no_cuda)
  string(APPEND CPACK_PACKAGE_DESCRIPTION "\nThis build has no GPU code.")
else()
  # No dependency names the driver, which comes under many names or in no package at all.
  string(APPEND CPACK_PACKAGE_DESCRIPTION "\nIt needs an NVIDIA driver, and for its cufft engine the cuFFT library.")
endif()
set(CPACK_OUTPUT_CONFIG_FILE ${PROJECT_BINARY_DIR}/CPackConfig.cmake)
include(CPack)
