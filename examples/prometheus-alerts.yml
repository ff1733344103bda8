# Alert rules for the file that `sdmabench check --prometheus` writes.
groups:
  - name: sdmabench
    rules:
      - alert: SdmabenchFault
        expr: sdmabench_check_fault{simulated="false", problem!~"busy|unavailable"} == 1
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.name }} ({{ $labels.pci }}) {{ $labels.problem }}"
      - alert: SdmabenchNotTested
        expr: sdmabench_check_verdict{simulated="false", verdict=~"unavailable|incomplete"} == 1
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: the last check was {{ $labels.verdict }}"
      - alert: SdmabenchAlwaysBusy
        expr: sdmabench_check_verdict{simulated="false", verdict="busy"} == 1
        for: 1d
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: other users have kept the check off the GPUs for a day"
      - alert: SdmabenchStale
        expr: time() - sdmabench_check_timestamp_seconds{simulated="false"} > 2 * 86400
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: no check has ended for two days"
      - alert: SdmabenchWarning
        expr: sdmabench_check_warnings{simulated="false"} > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: the last check gave a warning; see `sdmabench doctor`"
      - alert: SdmabenchErrorsRising
        expr: sdmabench_check_new_errors{simulated="false"} > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.counter }} at {{ $labels.pci }} rose during the check"
