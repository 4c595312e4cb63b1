# The manual page and the completions, `cmake --install`, and the .deb and RPM of CPack.
if(XBPREPARE_SANITIZE OR XBPREPARE_FUZZ)
  return()
endif()
include(GNUInstallDirs)

add_executable(xbprepare_generate packaging/generate.c packaging/manual.c packaging/completion.c
               src/cli/args/commands.c src/support/codes.c)
target_include_directories(xbprepare_generate PRIVATE src)

set(share ${PROJECT_BINARY_DIR}/share)
add_custom_command(
  OUTPUT ${share}/xbprepare.1 ${share}/xbprepare.1.gz ${share}/changelog.gz
         ${share}/xbprepare.bash ${share}/_xbprepare
  COMMAND ${CMAKE_COMMAND} -E make_directory ${share}
  COMMAND xbprepare_generate man ${share}/xbprepare.1
  COMMAND xbprepare_generate bash ${share}/xbprepare.bash
  COMMAND xbprepare_generate zsh ${share}/_xbprepare
  COMMAND gzip -9nkf ${share}/xbprepare.1 ${share}/changelog
  DEPENDS xbprepare_generate ${share}/changelog)
add_custom_target(manual DEPENDS ${share}/xbprepare.1)
# Building the program alone is then enough for an install.
add_dependencies(xbprepare manual)

add_custom_target(update-findings
                  COMMAND xbprepare_generate findings ${PROJECT_SOURCE_DIR}/docs/findings.md)

set(XBPREPARE_ZSH_DIR ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions CACHE STRING
    "Where the zsh completion goes, below the prefix")
install(TARGETS xbprepare)
install(PROGRAMS packaging/xbprepare-wrapper TYPE BIN)
foreach(name xbprepare xbprepare-wrapper)
  install(FILES ${share}/xbprepare.1.gz RENAME ${name}.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endforeach()
install(FILES ${share}/xbprepare.bash RENAME xbprepare
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${share}/_xbprepare DESTINATION ${XBPREPARE_ZSH_DIR})
install(FILES packaging/systemd/xbprepare-verify@.service packaging/systemd/xbprepare-verify@.timer
        DESTINATION lib/systemd/system)
install(FILES README.md ${share}/copyright ${share}/changelog.gz TYPE DOC)
install(FILES CHANGELOG.md RENAME UPGRADING.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

file(READ LICENSE copyright)
set(licence MIT)
if(XBPREPARE_STATIC)
  # The program then holds the libraries, and so must carry their notices.
  set(licence "MIT AND GPL-2.0-or-later AND LGPL-2.1-or-later AND Apache-2.0 AND BSD-3-Clause")
  foreach(library libc6 libssl3 zlib1g liblz4-1 libzstd1 libisal2 libjansson4 libpcre2-8-0 liblzma5
                  libbz2-1.0 libsnappy1v5 liblzo2-2 libarchive13)
    install(FILES ${CMAKE_SYSROOT}/usr/share/doc/${library}/copyright RENAME ${library}
            DESTINATION ${CMAKE_INSTALL_DOCDIR}/libraries)
  endforeach()
  string(APPEND copyright "\nThe program holds libraries, whose notices are in libraries/.\n")
  install(FILES packaging/debian/lintian-overrides RENAME xbprepare
          DESTINATION ${CMAKE_INSTALL_DATADIR}/lintian/overrides)
else()
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()
file(CONFIGURE OUTPUT ${share}/copyright CONTENT "${copyright}" @ONLY)

set(XBPREPARE_MAINTAINER "The xbprepare authors <xbprepare@packages.invalid>" CACHE STRING
    "Whom the packages name as their maintainer")
string(TIMESTAMP today "%a, %d %b %Y 00:00:00 +0000" UTC)
configure_file(packaging/debian/changelog.in ${share}/changelog)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT ${XBPREPARE_MAINTAINER})
set(CPACK_PACKAGE_VENDOR "The xbprepare authors")
set(CPACK_PACKAGE_DESCRIPTION
    "Turns a full backup and its incrementals into a data directory that a server\n"
    "starts on, or says why it cannot. It works on the files alone.")
string(REPLACE ";" "" CPACK_PACKAGE_DESCRIPTION "${CPACK_PACKAGE_DESCRIPTION}")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_ARCHITECTURE ${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_RPM_PACKAGE_LICENSE ${licence})
set(CPACK_RPM_PACKAGE_GROUP Applications/Databases)
set(CPACK_RPM_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
set(CPACK_RPM_PACKAGE_RELOCATABLE OFF)
set(CPACK_RPM_COMPRESSION_TYPE xz)
if(XBPREPARE_STATIC)
  set(CPACK_RPM_PACKAGE_AUTOREQ no)
endif()
# The files are stripped and compressed already, and rpmbuild's tools are for this host only.
set(CPACK_RPM_SPEC_MORE_DEFINE "%define __os_install_post %{nil}\n%define _build_id_links none")
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION /usr/share/man /usr/share/man/man1
    /usr/lib/systemd /usr/lib/systemd/system)
include(CPack)
