"""A BMC's sensors and event log, in the shapes of Redfish and of the older API."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

OLDER = "/xyz/openbmc_project"
LOG_SERVICES = "/redfish/v1/Systems/system/LogServices"
UNITS = {"temperature": "Cel", "fan_tach": "RPM", "power": "W", "voltage": "V"}


def link(path: str) -> dict[str, str]:
    return {"@odata.id": path}


@dataclass
class Sensor:
    kind: str
    value: float | None
    # The limits for a warning, and those that are critical, each as a low one and a high one.
    warning: tuple[float | None, float | None] = (None, None)
    critical: tuple[float | None, float | None] = (None, None)


@dataclass
class LogEntry:
    id: int
    time: float
    message: str


class Health:
    """Tests set the attributes to get the faults that they want."""

    def __init__(self, is_on: Callable[[], bool]) -> None:
        self.sensors = {
            "inlet": Sensor("temperature", 23.5, (None, 40), (None, 45)),
            **{f"ipu{n}": Sensor("temperature", 51 + n, (None, 90), (None, 99)) for n in range(4)},
            **{
                f"fan{n}": Sensor("fan_tach", 9000 + 60 * n, critical=(1000, None))
                for n in range(5)
            },
            "ps0_input_power": Sensor("power", 410),
            "ps1_input_power": Sensor("power", 390),
            "p12v": Sensor("voltage", 12.05, critical=(10.8, 13.2)),
        }
        # Where Redfish has them: "thermal", "sensors", "expanded sensors", or "" for nowhere.
        self.shape = "thermal"
        self.log: list[LogEntry] = []
        self.clock_error = 0.0
        self._is_on = is_on

    def record(self, message: str) -> None:
        self.log.append(LogEntry(len(self.log) + 1, time.time() + self.clock_error, message))

    def clock(self) -> str:
        return _rfc_3339(time.time() + self.clock_error)

    def set_fan(self, turning: bool) -> None:
        self.sensors["fan2"].value = 9120 if turning else 0
        self.record(f"fan2 {'is back within' if turning else 'has crossed'} its critical low limit")

    def set_supply(self, working: bool) -> None:
        self.sensors["ps0_input_power"].value = 410 if working else 800
        self.sensors["ps1_input_power"].value = 390 if working else 0

    def set_hot(self, hot: bool) -> None:
        self.sensors["ipu1"].value = 100 if hot else 52

    def _readings(self, kind: str | None = None) -> list[tuple[str, Sensor, float | None]]:
        """While the machine is off, its fans stand still and its IPUs cannot be read."""

        def reading(name: str, sensor: Sensor) -> float | None:
            if self._is_on() or name == "inlet":
                return sensor.value
            return None if sensor.kind == "temperature" else 0

        chosen = [(name, one) for name, one in self.sensors.items() if kind in (None, one.kind)]
        return [(name, one, reading(name, one)) for name, one in chosen]

    def chassis_links(self, chassis: str) -> dict[str, Any]:
        names = (
            ["Thermal", "Power"] if self.shape == "thermal" else ["Sensors"] if self.shape else []
        )
        return {name: link(f"{chassis}/{name}") for name in names}

    def redfish(self, chassis: str) -> dict[str, Any]:
        entries = [
            {
                "Id": str(e.id),
                "Created": _rfc_3339(e.time),
                "Message": e.message,
                "Severity": "Warning",
            }
            for e in self.log
        ]
        pages: dict[str, Any] = {
            LOG_SERVICES: {"Members": [link(f"{LOG_SERVICES}/EventLog")]},
            f"{LOG_SERVICES}/EventLog": {"Entries": link(f"{LOG_SERVICES}/EventLog/Entries")},
            f"{LOG_SERVICES}/EventLog/Entries": {"Members": entries},
        }
        if self.shape == "thermal":
            pages |= self._thermal_and_power(chassis)
        elif self.shape:
            pages |= self._sensor_resources(f"{chassis}/Sensors")
        return pages

    def _thermal_and_power(self, chassis: str) -> dict[str, Any]:
        def listed(kind: str, key: str) -> list[dict[str, Any]]:
            return [
                {
                    "MemberId": name,
                    "Name": name.replace("_", " "),
                    key: value,
                    "LowerThresholdNonCritical": sensor.warning[0],
                    "UpperThresholdNonCritical": sensor.warning[1],
                    "LowerThresholdCritical": sensor.critical[0],
                    "UpperThresholdCritical": sensor.critical[1],
                    "Status": {"State": "Enabled", "Health": "OK"},
                }
                for name, sensor, value in self._readings(kind)
            ]

        supplies = [
            {"Name": name.split("_")[0], "PowerInputWatts": value}
            for name, _, value in self._readings("power")
        ]
        return {
            f"{chassis}/Thermal": {
                "Temperatures": listed("temperature", "ReadingCelsius"),
                "Fans": listed("fan_tach", "Reading"),
            },
            f"{chassis}/Power": {
                "Voltages": listed("voltage", "ReadingVolts"),
                "PowerSupplies": supplies,
            },
        }

    def _sensor_resources(self, collection: str) -> dict[str, Any]:
        members = {}
        for name, sensor, value in self._readings():
            path = f"{collection}/{sensor.kind.replace('_', '')}_{name}"
            names = ("LowerCaution", "UpperCaution", "LowerCritical", "UpperCritical")
            limits = zip(names, sensor.warning + sensor.critical, strict=True)
            members[path] = link(path) | {
                "Id": path.rpartition("/")[2],
                "Name": name.replace("_", " "),
                "Reading": value,
                "ReadingUnits": UNITS[sensor.kind],
                "Thresholds": {key: {"Reading": at} for key, at in limits if at is not None},
            }
        pages: dict[str, Any] = {collection: {"Members": [link(path) for path in members]}}
        if self.shape == "expanded sensors":
            pages[f"{collection}?$expand=.($levels=1)"] = {"Members": list(members.values())}
        return pages | members

    def older(self) -> dict[str, Any]:
        sensors = {}
        for name, sensor, value in self._readings():
            names = ("Value", "WarningLow", "WarningHigh", "CriticalLow", "CriticalHigh")
            numbers = zip(names, (value, *sensor.warning, *sensor.critical), strict=True)
            scaled = {key: round(1000 * (number or 0)) for key, number in numbers}
            extras = {"Scale": -3, "Available": value is not None}
            sensors[f"{OLDER}/sensors/{sensor.kind}/{name}"] = scaled | extras
        entries = {
            f"{OLDER}/logging/entry/{entry.id}": {
                "Id": entry.id,
                "Timestamp": int(entry.time * 1000),
                "Message": entry.message,
                "Severity": "xyz.openbmc_project.Logging.Entry.Level.Warning",
            }
            for entry in self.log
        }
        return {f"{OLDER}/sensors/enumerate": sensors, f"{OLDER}/logging/enumerate": entries}


def _rfc_3339(seconds: float) -> str:
    return datetime.fromtimestamp(int(seconds), UTC).isoformat()
