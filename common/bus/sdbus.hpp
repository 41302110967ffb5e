#pragma once

#include <sdbus-c++/sdbus-c++.h>

#include <string>

// The differences between sdbus-c++ 1 and 2, apart from how an object is exported.
namespace gcipu::bus {

#if SDBUS_MAJOR >= 2
using sdbus::InterfaceName, sdbus::MethodName, sdbus::PropertyName, sdbus::ServiceName,
    sdbus::SignalName;
using ErrorName = sdbus::Error::Name;

inline bool process_one(sdbus::IConnection& connection) { return connection.processPendingEvent(); }
inline void start_listening(sdbus::IProxy& /*proxy*/) {}
#else
using ErrorName = std::string;
using InterfaceName = std::string;
using MethodName = std::string;
using PropertyName = std::string;
using ServiceName = std::string;
using SignalName = std::string;

inline bool process_one(sdbus::IConnection& connection) {
  return connection.processPendingRequest();
}
inline void start_listening(sdbus::IProxy& proxy) { proxy.finishRegistration(); }
#endif

inline constexpr const char* our_name = "io.gcipu.Network1";
inline constexpr const char* our_path = "/io/gcipu/Network1";
inline constexpr const char* event_signal = "Event";
inline constexpr const char* error_prefix = "io.gcipu.Network1.Error.";
/// A bus error has one text, so the fix follows the cause after this.
inline constexpr std::string_view fix_separator = "\nFix: ";

/// The name and the path of the bus itself.
inline constexpr const char* driver_name = "org.freedesktop.DBus";
inline constexpr const char* driver_path = "/org/freedesktop/DBus";

inline std::unique_ptr<sdbus::IProxy> proxy_for(sdbus::IConnection& connection, const char* name,
                                                const char* path) {
  return sdbus::createProxy(connection, ServiceName(name), sdbus::ObjectPath(path));
}

}  // namespace gcipu::bus
