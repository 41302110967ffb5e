#pragma once

#include <clocale>
#include <initializer_list>

namespace gcipu {

/// The name of a UTF-8 locale that this host has, or else "C".
inline const char* utf8_locale() {
  // CentOS 7 has only the second.
  for (const char* name : {"C.UTF-8", "en_US.UTF-8"}) {
    if (locale_t found = newlocale(LC_ALL_MASK, name, nullptr)) {
      freelocale(found);
      return name;
    }
  }
  return "C";
}

}  // namespace gcipu
