#pragma once

#include <cstdint>
#include <string>

namespace gcipu {

/// A bar that is drawn on standard error, if that is a terminal.
class ProgressBar {
 public:
  ProgressBar(std::string label, uint64_t total);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void advance_to(uint64_t done);

 private:
  std::string label_;
  uint64_t total_;
  bool visible_;
  uint64_t percent_ = UINT64_MAX;
};

}  // namespace gcipu
