# The test programs. A build without Criterion still gives xbprepare itself.
option(XBPREPARE_FUZZ "Build the libFuzzer targets (needs clang)" OFF)

if(XBPREPARE_FUZZ)
  target_compile_options(xbprepare_core PRIVATE -fsanitize=fuzzer-no-link)
  add_custom_target(fuzzers)
  file(GLOB fuzz_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/fuzz/*_fuzz.c)
  foreach(source ${fuzz_sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_LIST_DIR})
    target_compile_options(${name} PRIVATE -fsanitize=fuzzer)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    target_link_libraries(${name} PRIVATE xbprepare_core)
    add_dependencies(fuzzers ${name})
  endforeach()
  return()
endif()

if(XBPREPARE_STATIC)
  return()
endif()

pkg_check_modules(CRITERION IMPORTED_TARGET criterion)
if(NOT CRITERION_FOUND)
  message(STATUS "Building without the tests, which need Criterion")
  return()
endif()

file(GLOB test_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/helpers/*.c
     ${CMAKE_CURRENT_LIST_DIR}/unit/*_test.c ${CMAKE_CURRENT_LIST_DIR}/chain/*_test.c)
add_executable(xbprepare_tests ${test_sources})
target_include_directories(xbprepare_tests PRIVATE ${CMAKE_CURRENT_LIST_DIR})
target_compile_definitions(xbprepare_tests PRIVATE
                           FIXTURE_FOLDER="${PROJECT_SOURCE_DIR}/fixtures"
                           FIXTURE_CACHE="${PROJECT_BINARY_DIR}/fixtures"
                           XBPREPARE_PROGRAM="$<TARGET_FILE:xbprepare>")
target_link_libraries(xbprepare_tests PRIVATE xbprepare_core PkgConfig::CRITERION)
add_dependencies(xbprepare_tests xbprepare)

enable_testing()
add_test(NAME criterion COMMAND xbprepare_tests)
