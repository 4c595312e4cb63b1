# Makes the files of the HTML page part of the program: page.css becomes the string
# `embedded_page_css`. This runs when CMake configures, which a change to one of them sets off.
set(embedded "")
foreach(name page.html page.css page.js)
  set(file ${PROJECT_SOURCE_DIR}/src/commands/inspect/${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} bytes HEX)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${bytes}")
  string(MAKE_C_IDENTIFIER ${name} symbol)
  string(APPEND embedded "const char embedded_${symbol}[] = {${bytes} 0};\n")
endforeach()
file(CONFIGURE OUTPUT embedded.c CONTENT "${embedded}" @ONLY)
target_sources(xbprepare_core PRIVATE ${PROJECT_BINARY_DIR}/embedded.c)
