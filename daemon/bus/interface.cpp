#include "daemon/bus/interface.hpp"

#include <algorithm>

#include "common/api/methods.hpp"
#include "common/base/names.hpp"
#include "common/bus/marshal.hpp"

namespace gcipu::bus {
namespace {

struct Arguments {
  explicit Arguments(api::Fields fields) {
    for (const api::Field& field : fields) {
      signature += signature_of(*field.type);
      names.emplace_back(field.name);
    }
  }

  sdbus::Signature signature;
  std::vector<std::string> names;
};

}  // namespace

Properties properties_of(const api::Status& status) {
  return {.Version = product_version(),
          .State = status.state,
          .Subnet = status.subnet,
          .UnitsExpected = status.units.size(),
          .UnitsReady = std::ranges::count(status.units, api::UnitState::ready, &api::Unit::state),
          .ForwardingEnabled = status.forwarding.enabled,
          .Units = status.units,
          .Links = status.links,
          .Warnings = status.warnings};
}

void export_interface(sdbus::IObject& object, const std::vector<const api::Method*>& methods,
                      const std::function<void(const api::Method&, sdbus::MethodCall)>& on_call,
                      const std::function<void(const api::Field&, sdbus::Message&)>& on_get) {
#if SDBUS_MAJOR >= 2
  std::vector<sdbus::VTableItem> items;
#endif
  for (const api::Method* method : methods) {
    const Arguments in(method->parameters);
    const Arguments out(std::array{reply_field(*method)});
    const auto handler = [=](sdbus::MethodCall call) { on_call(*method, std::move(call)); };
#if SDBUS_MAJOR >= 2
    items.emplace_back(sdbus::MethodVTableItem{MethodName(method->name), in.signature, in.names,
                                               out.signature, out.names, handler});
#else
    object.registerMethod(our_name, method->name, in.signature, in.names, out.signature, out.names,
                          handler);
#endif
  }
  for (const api::Field& field : api::fields_of<Properties>) {
    const sdbus::Signature signature(signature_of(*field.type));
    const auto getter = [&field, on_get](sdbus::PropertyGetReply& reply) { on_get(field, reply); };
#if SDBUS_MAJOR >= 2
    items.emplace_back(sdbus::PropertyVTableItem{PropertyName(field.name), signature, getter});
#else
    object.registerProperty(our_name, field.name, signature, getter);
#endif
  }
  const Arguments event(api::fields_of<api::Watch::Reply>);
#if SDBUS_MAJOR >= 2
  items.emplace_back(
      sdbus::SignalVTableItem{SignalName(event_signal), event.signature, event.names});
  object.addVTable(InterfaceName(our_name), std::move(items));
#else
  object.registerSignal(our_name, event_signal, event.signature, event.names);
  object.finishRegistration();
#endif
}

}  // namespace gcipu::bus
