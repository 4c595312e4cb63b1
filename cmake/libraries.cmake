# The target xbprepare_libraries: everything that the program links with.
option(XBPREPARE_STATIC "Link statically, as scripts/package does" OFF)
if(XBPREPARE_STATIC)
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
  add_link_options(-static)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(REQUIRED_LIBRARIES REQUIRED IMPORTED_TARGET
                  libcrypto zlib liblz4 libzstd libisal jansson libpcre2-8 libarchive)

add_library(xbprepare_libraries INTERFACE)
target_link_libraries(xbprepare_libraries INTERFACE PkgConfig::REQUIRED_LIBRARIES Threads::Threads)

# A PAGE_COMPRESSED algorithm that is built in if its library is there. Defines HAVE_<name>.
function(optional_library name header library)
  option(XBPREPARE_${name} "Read pages compressed with lib${library}, if it is found" ON)
  find_path(${name}_HEADER ${header})
  find_library(${name}_LIBRARY ${library})
  if(XBPREPARE_${name} AND ${name}_HEADER AND ${name}_LIBRARY)
    target_compile_definitions(xbprepare_libraries INTERFACE HAVE_${name})
    target_link_libraries(xbprepare_libraries INTERFACE ${${name}_LIBRARY})
  else()
    message(STATUS "Building without lib${library}")
  endif()
endfunction()

optional_library(LZMA lzma.h lzma)
optional_library(BZIP2 bzlib.h bz2)
optional_library(SNAPPY snappy-c.h snappy)
optional_library(LZO lzo/lzo1x.h lzo2)

if(XBPREPARE_STATIC)
  # What the others need comes after them: zlib, lz4 and zstd for libarchive, C++ for Snappy.
  file(GLOB cxx_library ${CMAKE_SYSROOT}/usr/lib/gcc/*/*/libstdc++.a)
  target_link_libraries(xbprepare_libraries INTERFACE z lz4 zstd ${cxx_library})
  target_link_options(xbprepare_libraries INTERFACE -Wl,--wrap=dlopen,--wrap=__libc_dlopen_mode)
endif()
