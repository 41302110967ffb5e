// The daemon's records, as docs/api.md describes them. D-Bus leaves out a key whose value is null.

export interface Part {
  address?: string;
  mac?: string;
  state: string;
  down_since?: string;
}

export interface Unit {
  unit: number;
  serial?: string;
  state: string;
  master: boolean;
  bmc?: Part;
  gateway?: Part;
  rnic: Part & { link?: string; reachable: boolean };
  rack: number;
  slot: number;
  disabled_reason?: string;
}

export interface Newcomer {
  mac: string;
  address: string;
  role?: string;
  serial?: string;
  state: string;
}

export interface Port {
  port: number;
  unit: number;
  service: string;
  target: string;
  url?: string;
  listening: boolean;
}

export interface Warning {
  code: string;
  message: string;
  fix: string;
  unit?: number;
  mac?: string;
}

export interface Card {
  address: string;
  model: string;
  driver?: string;
  link_width?: number;
  state: string;
  device_node?: string;
}

export interface Partition {
  name: string;
  size: number;
  state: string;
  units: number[];
  made_by?: string;
}

export interface Status {
  state: string;
  subnet: string;
  fabric: string;
  role: string;
  links: { name: string; role: string; state: string; address: string; mtu?: number }[];
  units: Unit[];
  unassigned: Newcomer[];
  forwarding: { enabled: boolean; allowed: boolean; interface?: string; ports: Port[] };
  warnings: Warning[];
  release?: { version: string };
  maintenance?: { task: string; user: string };
  cards: Card[];
  partitions: Partition[];
  partitions_listed?: string;
}

export interface Sensor {
  name: string;
  kind: string;
  value?: number;
  state: string;
}

export interface UnitDetails {
  firmware?: string;
  power?: string;
  login?: string;
  certificate?: string;
  evidence: { fact: string; source: string }[];
  sensors: Sensor[];
}

export interface Vitals {
  unit: number;
  hottest_sensor?: string;
  temperature?: number;
  power?: number;
}

export interface Limits {
  low?: number;
  high?: number;
}

export interface Trend {
  readings: { time: string; temperature?: number; power?: number }[];
  limits: { name: string; warning: Limits; critical: Limits }[];
}

export interface PastEvent {
  time: string;
  unit?: number;
  code: string;
  message: string;
  level: string;
  count: number;
  first_time?: string;
}

export interface Lease {
  mac: string;
  address: string;
  link: string;
  state: string;
  unit?: number;
  role?: string;
  host?: string;
}
