#include "ctl/terminal/progress_bar.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "ctl/terminal/style.hpp"

namespace gcipu {

ProgressBar::ProgressBar(std::string label, uint64_t total)
    : label_(std::move(label)),
      total_(std::max<uint64_t>(total, 1)),
      visible_(is_terminal(stderr)) {
  advance_to(0);
}

ProgressBar::~ProgressBar() {
  if (visible_) std::fputs("\n", stderr);
}

void ProgressBar::advance_to(uint64_t done) {
  const uint64_t percent = std::min(done, total_) * 100 / total_;
  if (!visible_ || std::exchange(percent_, percent) == percent) return;
  const std::string bar(percent / 2, '#');
  std::fputs(fmt::format("\r{:10} [{:50}] {:3}%", label_, bar, percent).c_str(), stderr);
}

}  // namespace gcipu
