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
      - {series: 'gcipu_warnings{code="fan-stopped"}', values: 1x20}
      - {series: 'gcipu_warnings{code="controller-down"}', values: 1x20}
      - {series: 'gcipu_sensor_fault{unit="1",sensor="fan2",code="fan-stopped"}', values: 1x20}
      - {series: 'gcipu_sensor_fault{unit="1",sensor="ps1",code="power-supply-failed"}', values: 1x20}
      - {series: 'gcipu_sensor_fault{unit="1",sensor="ipu0",code="sensor-critical"}', values: 1x20}
      - {series: 'gcipu_sensor_fault{unit="1",sensor="ipu1",code="sensor-warning"}', values: 1x20}
      - {series: 'gcipu_check_level{instance="a"}', values: 2x20}
      - {series: 'gcipu_check_level{instance="b"}', values: 2x20}
      - {series: 'gcipu_pod_state{instance="b",state="maintenance"}', values: 1x20}
      - {series: 'gcipu_capacity_ipus{instance="a",kind="total"}', values: 8x20}
      - {series: 'gcipu_capacity_ipus{instance="b",kind="total"}', values: 16x20}
      - {series: 'gcipu_unit_out_of_service{instance="a",unit="1",code="part-down"}', values: 1x20}
      - {series: 'gcipu_unit_out_of_service{instance="b",unit="1",code="repair"}', values: 1x20}
      - {series: 'gcipu_unit_out_of_service{instance="b",unit="2",code="disabled"}', values: 1x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: IpuNoJobCanRun
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: "No new job can run on the pod. Run: gcctl check"}
      - eval_time: 20m
        alertname: IpuCapacityLow
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: "Faults have cost 4 IPUs, over a quarter of the pod. Run: gcctl status"
      - eval_time: 20m
        alertname: IpuUnitOutOfService
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, unit: "1", code: part-down}
            exp_annotations:
              summary: "Unit 1 takes no jobs, because of part-down. Run: gcctl status"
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
          - exp_labels: {severity: warning, unit: "1", state: degraded}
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
      - eval_time: 1m
        alertname: IpuFanStopped
        exp_alerts:
          - exp_labels: {severity: warning, unit: "1", sensor: fan2, code: fan-stopped}
            exp_annotations: {summary: "Unit 1's fan2 has stopped. Reseat or replace it."}
      - eval_time: 1m
        alertname: IpuPowerSupplyFailed
        exp_alerts:
          - exp_labels: {severity: warning, unit: "1", sensor: ps1, code: power-supply-failed}
            exp_annotations: {summary: "Unit 1's ps1 gives no power. Check its cord."}
      - eval_time: 1m
        alertname: IpuSensorCritical
        exp_alerts:
          - exp_labels: {severity: critical, unit: "1", sensor: ipu0, code: sensor-critical}
            exp_annotations: {summary: "Unit 1's ipu0 is critical. Run: gcctl sensors"}
      - eval_time: 1m
        alertname: IpuSensorWarning
        exp_alerts:
          - exp_labels: {severity: warning, unit: "1", sensor: ipu1, code: sensor-warning}
            exp_annotations: {summary: "Unit 1's ipu1 is past a limit. Run: gcctl sensors"}
      - eval_time: 3m
        alertname: IpuServiceDown
        exp_alerts:
          - exp_labels: {severity: critical, code: controller-down}
            exp_annotations: {summary: "No job can start, because of controller-down. Run: gcctl status"}
