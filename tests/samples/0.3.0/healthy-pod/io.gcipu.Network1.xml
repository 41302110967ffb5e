<!DOCTYPE node PUBLIC "-//freedesktop//DTD D-BUS Object Introspection 1.0//EN"
"https://www.freedesktop.org/standards/dbus/1.0/introspect.dtd">
<node>
 <interface name="org.freedesktop.DBus.Peer">
  <method name="Ping"/>
  <method name="GetMachineId">
   <arg type="s" name="machine_uuid" direction="out"/>
  </method>
 </interface>
 <interface name="org.freedesktop.DBus.Introspectable">
  <method name="Introspect">
   <arg name="xml_data" type="s" direction="out"/>
  </method>
 </interface>
 <interface name="org.freedesktop.DBus.Properties">
  <method name="Get">
   <arg name="interface_name" direction="in" type="s"/>
   <arg name="property_name" direction="in" type="s"/>
   <arg name="value" direction="out" type="v"/>
  </method>
  <method name="GetAll">
   <arg name="interface_name" direction="in" type="s"/>
   <arg name="props" direction="out" type="a{sv}"/>
  </method>
  <method name="Set">
   <arg name="interface_name" direction="in" type="s"/>
   <arg name="property_name" direction="in" type="s"/>
   <arg name="value" direction="in" type="v"/>
  </method>
  <signal name="PropertiesChanged">
   <arg type="s" name="interface_name"/>
   <arg type="a{sv}" name="changed_properties"/>
   <arg type="as" name="invalidated_properties"/>
  </signal>
 </interface>
 <interface name="io.gcipu.Network1">
  <method name="AllowRepin">
   <arg type="s" name="target" direction="in"/>
   <arg type="s" name="message" direction="out"/>
  </method>
  <method name="AssignUnit">
   <arg type="x" name="unit" direction="in"/>
   <arg type="s" name="serial" direction="in"/>
   <arg type="s" name="bmc_mac" direction="in"/>
   <arg type="s" name="gateway_mac" direction="in"/>
   <arg type="s" name="link" direction="in"/>
   <arg type="s" name="message" direction="out"/>
  </method>
  <method name="BeginMaintenance">
   <arg type="s" name="task" direction="in"/>
   <arg type="s" name="message" direction="out"/>
  </method>
  <method name="BeginRepair">
   <arg type="x" name="unit" direction="in"/>
   <arg type="s" name="message" direction="out"/>
  </method>
  <method name="BeginSurvey">
   <arg type="s" name="mac" direction="in"/>
   <arg type="s" name="message" direction="out"/>
  </method>
  <method name="BeginWrite">
   <arg type="x" name="unit" direction="in"/>
   <arg type="s" name="log" direction="in"/>
   <arg type="s" name="message" direction="out"/>
  </method>
  <method name="ChangeBmcPassword">
   <arg type="s" name="target" direction="in"/>
   <arg type="s" name="message" direction="out"/>
  </method>
  <method name="CheckPod">
   <arg type="a{sv}" name="reply" direction="out"/>
  </method>
  <method name="DisableUnit">
   <arg type="x" name="unit" direction="in"/>
   <arg type="s" name="reason" direction="in"/>
   <arg type="s" name="message" direction="out"/>
  </method>
  <method name="Discover">
   <arg type="s" name="message" direction="out"/>
  </method>
  <method name="EndMaintenance">
   <arg type="s" name="message" direction="out"/>
  </method>
  <method name="EndSurvey">
   <arg type="s" name="mac" direction="in"/>
   <arg type="a{sv}" name="survey" direction="out"/>
  </method>
  <method name="EndWrite">
   <arg type="x" name="unit" direction="in"/>
   <arg type="b" name="verified" direction="in"/>
   <arg type="s" name="message" direction="out"/>
  </method>
  <method name="ForgetCard">
   <arg type="s" name="address" direction="in"/>
   <arg type="s" name="message" direction="out"/>
  </method>
  <method name="ForgetLease">
   <arg type="s" name="mac" direction="in"/>
   <arg type="s" name="message" direction="out"/>
  </method>
  <method name="GetEnergy">
   <arg type="s" name="partition" direction="in"/>
   <arg type="d" name="energy_kwh" direction="out"/>
  </method>
  <method name="GetForwarding">
   <arg type="a{sv}" name="forwarding" direction="out"/>
  </method>
  <method name="GetHistory">
   <arg type="s" name="unit" direction="in"/>
   <arg type="s" name="since" direction="in"/>
   <arg type="x" name="after" direction="in"/>
   <arg type="a{sv}" name="reply" direction="out"/>
  </method>
  <method name="GetImpact">
   <arg type="ax" name="units" direction="in"/>
   <arg type="a{sv}" name="impact" direction="out"/>
  </method>
  <method name="GetReport">
   <arg type="s" name="since" direction="in"/>
   <arg type="s" name="until" direction="in"/>
   <arg type="a{sv}" name="reply" direction="out"/>
  </method>
  <method name="GetSensorTrend">
   <arg type="s" name="unit" direction="in"/>
   <arg type="s" name="sensor" direction="in"/>
   <arg type="aa{sv}" name="readings" direction="out"/>
  </method>
  <method name="GetStatus">
   <arg type="a{sv}" name="reply" direction="out"/>
  </method>
  <method name="GetTrend">
   <arg type="s" name="unit" direction="in"/>
   <arg type="a{sv}" name="reply" direction="out"/>
  </method>
  <method name="GetUnit">
   <arg type="s" name="unit" direction="in"/>
   <arg type="a{sv}" name="reply" direction="out"/>
  </method>
  <method name="GetVersion">
   <arg type="s" name="version" direction="out"/>
  </method>
  <method name="HoldUnits">
   <arg type="s" name="holder" direction="in"/>
   <arg type="ax" name="units" direction="in"/>
   <arg type="s" name="task" direction="in"/>
   <arg type="s" name="message" direction="out"/>
  </method>
  <method name="ListHostKeys">
   <arg type="aa{sv}" name="keys" direction="out"/>
  </method>
  <method name="ListIpus">
   <arg type="a{sv}" name="reply" direction="out"/>
  </method>
  <method name="ListLeases">
   <arg type="a{sv}" name="reply" direction="out"/>
  </method>
  <method name="ListSensors">
   <arg type="a{sv}" name="reply" direction="out"/>
  </method>
  <method name="ListVitals">
   <arg type="aa{sv}" name="vitals" direction="out"/>
  </method>
  <method name="Locate">
   <arg type="s" name="target" direction="in"/>
   <arg type="b" name="on" direction="in"/>
   <arg type="s" name="message" direction="out"/>
  </method>
  <method name="LockUnits">
   <arg type="s" name="task" direction="in"/>
   <arg type="ax" name="units" direction="in"/>
   <arg type="s" name="message" direction="out"/>
  </method>
  <method name="OfferHostKey">
   <arg type="s" name="mac" direction="in"/>
   <arg type="s" name="key" direction="in"/>
   <arg type="s" name="message" direction="out"/>
  </method>
  <method name="PreviewReload">
   <arg type="s" name="settings" direction="in"/>
   <arg type="as" name="pending" direction="out"/>
  </method>
  <method name="ReadBmcs">
   <arg type="s" name="message" direction="out"/>
  </method>
  <method name="ReassignUnit">
   <arg type="x" name="unit" direction="in"/>
   <arg type="s" name="serial" direction="in"/>
   <arg type="s" name="bmc_mac" direction="in"/>
   <arg type="s" name="gateway_mac" direction="in"/>
   <arg type="s" name="link" direction="in"/>
   <arg type="s" name="message" direction="out"/>
  </method>
  <method name="RecordAccess">
   <arg type="x" name="unit" direction="in"/>
   <arg type="s" name="part" direction="in"/>
   <arg type="s" name="command" direction="in"/>
   <arg type="s" name="message" direction="out"/>
  </method>
  <method name="RecordAgents">
   <arg type="s" name="controller_version" direction="in"/>
   <arg type="aa{sv}" name="checks" direction="in"/>
   <arg type="s" name="message" direction="out"/>
  </method>
  <method name="RecordIpus">
   <arg type="aa{sv}" name="ipus" direction="in"/>
   <arg type="s" name="message" direction="out"/>
  </method>
  <method name="RecordJobFault">
   <arg type="x" name="unit" direction="in"/>
   <arg type="s" name="text" direction="in"/>
   <arg type="s" name="message" direction="out"/>
  </method>
  <method name="RecordPartitions">
   <arg type="aa{sv}" name="partitions" direction="in"/>
   <arg type="s" name="message" direction="out"/>
  </method>
  <method name="RecordPassedOver">
   <arg type="x" name="unit" direction="in"/>
   <arg type="s" name="message" direction="out"/>
  </method>
  <method name="Reload">
   <arg type="b" name="allow_disruption" direction="in"/>
   <arg type="a{sv}" name="reply" direction="out"/>
  </method>
  <method name="ReplaceUnit">
   <arg type="x" name="unit" direction="in"/>
   <arg type="s" name="message" direction="out"/>
  </method>
  <method name="SetForwarding">
   <arg type="b" name="enabled" direction="in"/>
   <arg type="a{sv}" name="forwarding" direction="out"/>
  </method>
  <method name="SetPower">
   <arg type="s" name="target" direction="in"/>
   <arg type="b" name="on" direction="in"/>
   <arg type="b" name="hard" direction="in"/>
   <arg type="s" name="message" direction="out"/>
  </method>
  <method name="SetRelease">
   <arg type="s" name="version" direction="in"/>
   <arg type="s" name="folder" direction="in"/>
   <arg type="s" name="message" direction="out"/>
  </method>
  <method name="SetUnitEnabled">
   <arg type="x" name="unit" direction="in"/>
   <arg type="b" name="enabled" direction="in"/>
   <arg type="s" name="message" direction="out"/>
  </method>
  <method name="SetVipuUnits">
   <arg type="ax" name="units" direction="in"/>
   <arg type="s" name="message" direction="out"/>
  </method>
  <method name="Trust">
   <arg type="s" name="target" direction="in"/>
   <arg type="s" name="message" direction="out"/>
  </method>
  <method name="UnassignUnit">
   <arg type="x" name="unit" direction="in"/>
   <arg type="s" name="message" direction="out"/>
  </method>
  <method name="VacateUnit">
   <arg type="x" name="unit" direction="in"/>
   <arg type="s" name="message" direction="out"/>
  </method>
  <method name="Watch">
   <arg type="a{sv}" name="event" direction="out"/>
  </method>
  <signal name="Event">
   <arg type="a{sv}" name="event"/>
  </signal>
  <property name="ForwardingEnabled" type="b" access="read">
  </property>
  <property name="Links" type="aa{sv}" access="read">
  </property>
  <property name="State" type="s" access="read">
  </property>
  <property name="Subnet" type="s" access="read">
  </property>
  <property name="Units" type="aa{sv}" access="read">
  </property>
  <property name="UnitsExpected" type="x" access="read">
  </property>
  <property name="UnitsReady" type="x" access="read">
  </property>
  <property name="Version" type="s" access="read">
  </property>
  <property name="Warnings" type="aa{sv}" access="read">
  </property>
 </interface>
</node>

