# The manual page and the completions, `cmake --install`, and a .deb from CPack.
if(XBPREPARE_SANITIZE OR XBPREPARE_FUZZ)
  return()
endif()
include(GNUInstallDirs)

add_executable(xbprepare_generate packaging/generate.c packaging/manual.c packaging/completion.c
               src/cli/args/commands.c src/support/codes.c)
target_include_directories(xbprepare_generate PRIVATE src)

set(share ${PROJECT_BINARY_DIR}/share)
add_custom_command(
  OUTPUT ${share}/xbprepare.1 ${share}/xbprepare.bash ${share}/_xbprepare
  COMMAND ${CMAKE_COMMAND} -E make_directory ${share}
  COMMAND xbprepare_generate man ${share}/xbprepare.1
  COMMAND xbprepare_generate bash ${share}/xbprepare.bash
  COMMAND xbprepare_generate zsh ${share}/_xbprepare
  DEPENDS xbprepare_generate)
add_custom_target(manual DEPENDS ${share}/xbprepare.1)
# Building the program alone is then enough for an install.
add_dependencies(xbprepare manual)

add_custom_target(update-findings
                  COMMAND xbprepare_generate findings ${PROJECT_SOURCE_DIR}/docs/findings.md)

set(XBPREPARE_ZSH_DIR ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions CACHE STRING
    "Where the zsh completion goes, below the prefix")
install(TARGETS xbprepare)
install(FILES ${share}/xbprepare.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${share}/xbprepare.bash RENAME xbprepare
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${share}/_xbprepare DESTINATION ${XBPREPARE_ZSH_DIR})
install(FILES LICENSE RENAME copyright TYPE DOC)
install(FILES README.md TYPE DOC OPTIONAL)
install(DIRECTORY docs TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The xbprepare authors")
set(CPACK_PACKAGE_DESCRIPTION
    "Turns a full backup and its incrementals into a data directory that a server\n"
    "starts on, or says why it cannot. It works on the files alone.")
string(REPLACE ";" "" CPACK_PACKAGE_DESCRIPTION "${CPACK_PACKAGE_DESCRIPTION}")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
