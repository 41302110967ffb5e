#include "daemon/bus/interface.hpp"

#include <algorithm>

#include "common/api/methods.hpp"
#include "common/bus/marshal.hpp"
#include "common/json.hpp"
#include "common/names.hpp"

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

#if SDBUS_MAJOR >= 2
class Exporter {
 public:
  explicit Exporter(sdbus::IObject& object) : object_(object) {}

  void method(const std::string& name, const Arguments& in, const Arguments& out,
              sdbus::method_callback handler) {
    items_.emplace_back(sdbus::MethodVTableItem{MethodName(name), in.signature, in.names,
                                                out.signature, out.names, std::move(handler)});
  }
  void signal(const char* name, const Arguments& carried) {
    items_.emplace_back(
        sdbus::SignalVTableItem{SignalName(name), carried.signature, carried.names});
  }
  void property(const api::Field& field, sdbus::property_get_callback getter) {
    items_.emplace_back(sdbus::PropertyVTableItem{
        PropertyName(field.name), sdbus::Signature(signature_of(*field.type)), std::move(getter)});
  }
  void finish() { object_.addVTable(InterfaceName(our_name), std::move(items_)); }

 private:
  sdbus::IObject& object_;
  std::vector<sdbus::VTableItem> items_;
};
#else
class Exporter {
 public:
  explicit Exporter(sdbus::IObject& object) : object_(object) {}

  void method(const std::string& name, const Arguments& in, const Arguments& out,
              sdbus::method_callback handler) {
    object_.registerMethod(our_name, name, in.signature, in.names, out.signature, out.names,
                           std::move(handler));
  }
  void signal(const char* name, const Arguments& carried) {
    object_.registerSignal(our_name, name, carried.signature, carried.names);
  }
  void property(const api::Field& field, sdbus::property_get_callback getter) {
    object_.registerProperty(our_name, field.name, signature_of(*field.type), std::move(getter));
  }
  void finish() { object_.finishRegistration(); }

 private:
  sdbus::IObject& object_;
};
#endif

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
                      const Json& properties) {
  Exporter exporter(object);
  for (const api::Method* method : methods) {
    exporter.method(
        method->name, Arguments(method->parameters), Arguments(std::array{reply_field(*method)}),
        [method, on_call](sdbus::MethodCall call) { on_call(*method, std::move(call)); });
  }
  for (const api::Field& field : api::fields_of<Properties>) {
    exporter.property(field, [&field, &properties](sdbus::PropertyGetReply& reply) {
      write_value(reply, *field.type, member(properties, field.name));
    });
  }
  exporter.signal(event_signal, Arguments(api::fields_of<api::Watch::Reply>));
  exporter.finish();
}

}  // namespace gcipu::bus
