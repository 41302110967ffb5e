rule_files: [../conf/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="gc-ipu-network"}', values: 1x10 0x10}
      - {series: 'gcipu_unit_state{unit="1",state="degraded"}', values: 0x5 1x15}
      - {series: 'gcipu_unit_state{unit="2",state="degraded"}', values: 1x5 0x15}
      - {series: 'gcipu_unit_state{unit="3",state="disabled"}', values: 1x20}
      - {series: 'gcipu_link_carrier_changes_total{link="r1"}', values: 0+2x20}
      - {series: 'gcipu_link_carrier_changes_total{link="r2"}', values: 2x10 4x10}
      - {series: 'gcipu_warnings{code="password-refused"}', values: 1x20}
      - {series: 'gcipu_warnings{code="unit-off"}', values: 1x20}
    alert_rule_test:
      - {eval_time: 13m, alertname: IpuNetworkDaemonDown, exp_alerts: []}
      - {eval_time: 13m, alertname: IpuUnitNotReady, exp_alerts: []}
      - eval_time: 20m
        alertname: IpuNetworkDaemonDown
        exp_alerts:
          - exp_labels: {severity: critical, job: gc-ipu-network}
            exp_annotations:
              summary: "The daemon does not answer. Run: systemctl status gc-ipu-network"
      - eval_time: 20m
        alertname: IpuUnitNotReady
        exp_alerts:
          - exp_labels: {severity: critical, unit: "1", state: degraded}
            exp_annotations: {summary: "Unit 1 is degraded. Run: gcctl status"}
      - eval_time: 20m
        alertname: IpuLinkFlapping
        exp_alerts:
          - exp_labels: {severity: warning, link: r1}
            exp_annotations: {summary: "r1 keeps losing its carrier. Check its cable."}
      - eval_time: 20m
        alertname: IpuNetworkWarning
        exp_alerts:
          - exp_labels: {severity: warning, code: password-refused}
            exp_annotations:
              summary: "The pod has the warning password-refused. Run: gcctl status"
