# For `promtool test rules`, in a folder with a copy of examples/prometheus-alerts.yml.
rule_files: [prometheus-alerts.yml]
evaluation_interval: 1h
tests:
  - interval: 1m
    input_series:
      - series: sdmabench_check_fault{instance="a", simulated="false", name="gpu0", pci="05", problem="hung"}
        values: 1x3000
      - series: sdmabench_check_fault{instance="b", simulated="false", name="gpu0", pci="05", problem="busy"}
        values: 1x3000
      - series: sdmabench_check_fault{instance="s", simulated="true", name="gpu0", pci="05", problem="hung"}
        values: 1x3000
      - series: sdmabench_check_verdict{instance="a", simulated="false", verdict="unavailable"}
        values: 0x3000
      - series: sdmabench_check_verdict{instance="b", simulated="false", verdict="busy"}
        values: 1x3000
      - series: sdmabench_check_verdict{instance="c", simulated="false", verdict="unavailable"}
        values: 1x3000
      - series: sdmabench_check_timestamp_seconds{instance="a", simulated="false"}
        values: 0+60x3000
      - series: sdmabench_check_timestamp_seconds{instance="c", simulated="false"}
        values: 0x3000
      - series: sdmabench_check_new_errors{instance="a", simulated="false", pci="05", counter="errors"}
        values: 3x3000
      - series: sdmabench_check_warnings{instance="a", simulated="false"}
        values: 1x3000
    alert_rule_test:
      - eval_time: 1h
        alertname: SdmabenchWarning
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, simulated: "false"}
            exp_annotations: {summary: "a: the last check gave a warning; see `sdmabench doctor`"}
      - {eval_time: 1h, alertname: SdmabenchAlwaysBusy, exp_alerts: []}
      - {eval_time: 47h, alertname: SdmabenchStale, exp_alerts: []}
      - eval_time: 1h
        alertname: SdmabenchFault
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, simulated: "false", name: gpu0, pci: "05", problem: hung}
            exp_annotations: {summary: "a: gpu0 (05) hung"}
      - eval_time: 1h
        alertname: SdmabenchNotTested
        exp_alerts:
          - exp_labels: {severity: warning, instance: c, simulated: "false", verdict: unavailable}
            exp_annotations: {summary: "c: the last check was unavailable"}
      - eval_time: 25h
        alertname: SdmabenchAlwaysBusy
        exp_alerts:
          - exp_labels: {severity: warning, instance: b, simulated: "false", verdict: busy}
            exp_annotations: {summary: "b: other users have kept the check off the GPUs for a day"}
      - eval_time: 49h
        alertname: SdmabenchStale
        exp_alerts:
          - exp_labels: {severity: warning, instance: c, simulated: "false"}
            exp_annotations: {summary: "c: no check has ended for two days"}
      - eval_time: 1h
        alertname: SdmabenchErrorsRising
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, simulated: "false", pci: "05", counter: errors}
            exp_annotations: {summary: "a: errors at 05 rose during the check"}
