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

      - alert: IpuUnitNotReady
        expr: gcipu_unit_state{state=~"degraded|incomplete|write-failed"} == 1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Unit {{ $labels.unit }} is {{ $labels.state }}. Run: gcctl status"

      - alert: IpuLinkFlapping
        expr: increase(gcipu_link_carrier_changes_total[15m]) > 8
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.link }} keeps losing its carrier. Check its cable."

      - alert: IpuNetworkWarning
        # The first two have the alert above, and a machine that is off was turned off.
        expr: gcipu_warnings{code!~"part-down|no-carrier|unit-off"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The pod has the warning {{ $labels.code }}. Run: gcctl status"
