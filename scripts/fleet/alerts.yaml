# Prometheus rules for the metrics of `nmtrace system --listen`. docs/fleet.md explains them.
groups:
  - name: nmtrace
    rules:
      # The lowest point of each hour passes over bursts, and over what a collector frees.
      - record: nmtrace:held_bytes:min1h
        expr: >-
          min_over_time((nmtrace_process_resident_bytes{pid!="(other)"} + nmtrace_process_swap_bytes)[1h:1m])
          and nmtrace_process_resident_bytes
          or
          min_over_time(nmtrace_cgroup_row_bytes{kind=~"shared|memfd|tmpfs|sockets|unix_sockets|kernel"}[1h])
          and nmtrace_cgroup_row_bytes

      # Three hours in a row, since a start or any other single step raises only one.
      - record: nmtrace:steady_growth_bytes:delta1h
        expr: >-
          nmtrace:held_bytes:min1h - nmtrace:held_bytes:min1h offset 1h > 8 * 2^20
          and nmtrace:held_bytes:min1h > 1.01 * nmtrace:held_bytes:min1h offset 1h
          and nmtrace:held_bytes:min1h offset 1h > 1.01 * nmtrace:held_bytes:min1h offset 2h
          and nmtrace:held_bytes:min1h offset 2h > 1.01 * nmtrace:held_bytes:min1h offset 3h

      - record: nmtrace:headroom_bytes:max1h
        expr: max_over_time(nmtrace_cgroup_headroom_bytes[1h])

      - alert: ProcessGrowing
        expr: nmtrace:steady_growth_bytes:delta1h{pid!=""}
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.comm }} ({{ $labels.pid }}) on {{ $labels.instance }} has grown for three hours,
            by {{ $value | humanize1024 }}B in the last.
          description: "For the cause, run there: nmtrace explain {{ $labels.pid }}"

      - alert: CgroupGrowing
        expr: nmtrace:steady_growth_bytes:delta1h{kind!=""}
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: >-
            Memory of kind {{ $labels.kind }} in {{ $labels.cgroup }} on {{ $labels.instance }} has grown
            for three hours, by {{ $value | humanize1024 }}B in the last.
          description: "For the holder, run there: nmtrace explain --cgroup {{ $labels.cgroup }}"

      # nmtrace's own estimate, from the last minutes.
      - alert: MemoryLimitWithinAnHour
        expr: nmtrace_cgroup_time_to_limit_seconds < 3600
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ $labels.cgroup }} on {{ $labels.instance }} reaches its memory limit in an estimated
            {{ $value | humanizeDuration }}.
          description: "For the cause, run there: nmtrace explain --cgroup {{ $labels.cgroup }}"

      # At the rate of each of the last three hours.
      - alert: MemoryLimitWithinADay
        expr: >-
          3600 * nmtrace_cgroup_headroom_bytes
            / (nmtrace:headroom_bytes:max1h offset 1h - nmtrace:headroom_bytes:max1h > 0) < 24 * 3600
          and nmtrace_cgroup_headroom_bytes
            < 24 * (nmtrace:headroom_bytes:max1h offset 2h - nmtrace:headroom_bytes:max1h offset 1h)
          and nmtrace_cgroup_headroom_bytes
            < 24 * (nmtrace:headroom_bytes:max1h offset 3h - nmtrace:headroom_bytes:max1h offset 2h)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.cgroup }} on {{ $labels.instance }} reaches its memory limit in an estimated
            {{ $value | humanizeDuration }}.
          description: "For the cause, run there: nmtrace explain --cgroup {{ $labels.cgroup }}"
