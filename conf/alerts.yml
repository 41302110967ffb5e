# Prometheus rules. They expect the daemon to be scraped by a job named gc-ipu-network.
groups:
  - name: gc-ipu-network
    rules:
      - alert: IpuNetworkDaemonDown
        expr: up{job="gc-ipu-network"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The daemon does not answer. Run: systemctl status gc-ipu-network"

      - alert: IpuNoJobCanRun
        # An admin's work on the whole pod is no fault.
        expr: gcipu_check_level == 2 unless on (instance) gcipu_pod_state{state="maintenance"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No new job can run on the pod. Run: gcctl check"
      - alert: IpuCapacityLow
        expr: >-
          4 * count by (instance) (gcipu_unit_out_of_service{code!~"disabled|held|maintenance|writing|unit-off"})
          > on (instance) gcipu_capacity_ipus{kind="total"} / 4
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Faults have cost {{ $value }} IPUs, over a quarter of the pod. Run: gcctl status"
      - alert: IpuUnitOutOfService
        expr: gcipu_unit_out_of_service{code!~"disabled|held|maintenance|writing|unit-off|repair"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Unit {{ $labels.unit }} takes no jobs, because of {{ $labels.code }}. Run: gcctl status"
      - alert: IpuUnitNotReady
        expr: gcipu_unit_state{state=~"degraded|incomplete|write-failed"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Unit {{ $labels.unit }} is {{ $labels.state }}. Run: gcctl status"

      - alert: IpuLinkFlapping
        expr: increase(gcipu_link_carrier_changes_total[15m]) > 8
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.link }} keeps losing its carrier. Check its cable."

      # These have no delay, since the daemon has waited for a second reading already.
      - alert: IpuFanStopped
        expr: gcipu_sensor_fault{code="fan-stopped"} == 1
        labels: {severity: warning}
        annotations:
          summary: "Unit {{ $labels.unit }}'s {{ $labels.sensor }} has stopped. Reseat or replace it."

      - alert: IpuPowerSupplyFailed
        expr: gcipu_sensor_fault{code="power-supply-failed"} == 1
        labels: {severity: warning}
        annotations:
          summary: "Unit {{ $labels.unit }}'s {{ $labels.sensor }} gives no power. Check its cord."

      - alert: IpuSensorCritical
        expr: gcipu_sensor_fault{code="sensor-critical"} == 1
        labels: {severity: critical}
        annotations:
          summary: "Unit {{ $labels.unit }}'s {{ $labels.sensor }} is critical. Run: gcctl sensors"

      - alert: IpuInError
        expr: gcipu_ipu_state == 2
        labels: {severity: warning}
        annotations:
          summary: "Unit {{ $labels.unit }}'s IPU {{ $labels.ipu }} is in error. Run: gcctl ipus"

      - alert: IpuSensorWarning
        expr: gcipu_sensor_fault{code="sensor-warning"} == 1
        labels: {severity: warning}
        annotations:
          summary: "Unit {{ $labels.unit }}'s {{ $labels.sensor }} is past a limit. Run: gcctl sensors"

      - alert: IpuServiceDown
        expr: gcipu_warnings{code="controller-down"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No job can start, because of {{ $labels.code }}. Run: gcctl status"

      - alert: IpuNetworkWarning
        # A machine that is off was turned off, and the others have the alerts above.
        expr: >-
          gcipu_warnings{code!~"unit-off|part-down|no-carrier|controller-down|ipuof-down",
                         code!~"not-in-vipu|agent-mismatch|trial-failed|quarantined|repair|ipu-error",
                         code!~"fan-stopped|power-supply-failed|sensor-critical|sensor-warning"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The pod has the warning {{ $labels.code }}. Run: gcctl status"
