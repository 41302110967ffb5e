#pragma once

namespace gcipu {

/// The name of a UTF-8 locale that this host has, or else "C".
const char* utf8_locale();

}  // namespace gcipu
