#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "common/net/address.hpp"

// These read and write packets in network byte order. A caller must check a packet's length first.
namespace gcipu::wire {

using Bytes = std::vector<uint8_t>;
using View = std::span<const uint8_t>;

inline uint16_t u16(View bytes, size_t at) {
  return static_cast<uint16_t>(bytes[at] << 8 | bytes[at + 1]);
}

inline uint32_t u32(View bytes, size_t at) {
  return uint32_t{u16(bytes, at)} << 16 | u16(bytes, at + 2);
}

inline Ipv4 address(View bytes, size_t at) { return {u32(bytes, at)}; }

inline Mac mac(View bytes, size_t at) {
  Mac read;
  std::ranges::copy(bytes.subspan(at, read.bytes.size()), read.bytes.begin());
  return read;
}

inline void put(Bytes& out, View more) {
  const size_t size = out.size();
  out.resize(size + more.size());
  std::ranges::copy(more, std::span(out).subspan(size).begin());
}

inline void put16(Bytes& out, size_t value) {
  out.push_back(static_cast<uint8_t>(value >> 8));
  out.push_back(static_cast<uint8_t>(value));
}

inline void put32(Bytes& out, uint32_t value) {
  put16(out, value >> 16);
  put16(out, value & 0xffff);
}

}  // namespace gcipu::wire
