#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "ctl/base/terminal/style.hpp"

namespace gcipu {

/// A bar that is drawn on standard error, if that is a terminal.
class ProgressBar {
 public:
  ProgressBar(const char* label, uint64_t total) : label_(label), total_(total) { advance_to(0); }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { std::fputs(visible_ ? "\n" : "", stderr); }

  void advance_to(uint64_t done) {
    const uint64_t percent = std::min(done, total_) * 100 / std::max<uint64_t>(total_, 1);
    if (!visible_ || std::exchange(percent_, percent) == percent) return;
    const std::string bar(percent / 2, '#');
    std::fputs(fmt::format("\r{:10} [{:50}] {:3}%", label_, bar, percent).c_str(), stderr);
  }

 private:
  const char* label_;
  uint64_t total_;
  bool visible_ = is_terminal(stderr);
  uint64_t percent_ = UINT64_MAX;
};

}  // namespace gcipu
