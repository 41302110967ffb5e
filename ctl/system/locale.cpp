#include "ctl/system/locale.hpp"

#include <clocale>

namespace gcipu {

const char* utf8_locale() {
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
