#include "common/base/names.hpp"

namespace gcipu {

const char* product_version() { return GCIPU_VERSION; }

}  // namespace gcipu
