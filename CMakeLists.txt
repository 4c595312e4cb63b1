cmake_minimum_required(VERSION 3.21)
project(xbprepare VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Verifies, repairs and prepares MariaDB and XtraBackup backup chains")

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()

option(XBPREPARE_WERROR "Treat warnings as errors" OFF)
set(XBPREPARE_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 XBPREPARE_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wvla -Wstrict-prototypes
                    -Wmissing-prototypes $<$<C_COMPILER_ID:GNU>:-Wno-format-truncation>
                    $<$<BOOL:${XBPREPARE_WERROR}>:-Werror>)
if(XBPREPARE_SANITIZE)
  add_compile_options(-fsanitize=${XBPREPARE_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${XBPREPARE_SANITIZE})
else()
  add_compile_options($<$<CONFIG:RelWithDebInfo>:-O3>)
endif()

include(cmake/libraries.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
list(REMOVE_ITEM sources ${PROJECT_SOURCE_DIR}/src/cli/main.c)
add_library(xbprepare_core STATIC ${sources})
target_include_directories(xbprepare_core PUBLIC src)
target_link_libraries(xbprepare_core PUBLIC xbprepare_libraries)

add_executable(xbprepare src/cli/main.c $<$<BOOL:${XBPREPARE_STATIC}>:packaging/static.c>)
target_link_libraries(xbprepare PRIVATE xbprepare_core)
target_compile_options(xbprepare_core PRIVATE -Wcast-qual)
target_compile_options(xbprepare PRIVATE -Wcast-qual)

include(cmake/embed.cmake)
include(cmake/package.cmake OPTIONAL)
include(tests/tests.cmake OPTIONAL)
