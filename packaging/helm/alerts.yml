# Prometheus rules for tailrace. They take its scrape job to be named "tailrace".
# The label `sink` is there only if the service has several.
groups:
  - name: tailrace
    rules:
      - alert: TailraceDown
        expr: up{job="tailrace"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer"
          description: Its log says why it stopped. It carries on from its checkpoint when it starts again.

      - alert: TailraceHeldUp
        expr: tailrace_trouble == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is held up by {{ $labels.subject }}{{ with $labels.sink }} in {{ . }}{{ end }}"
          description: "`tailrace status` shows the error. The service keeps trying."

      - alert: TailraceLagging
        expr: tailrace_lag_seconds > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is {{ $value | humanizeDuration }} behind its source{{ with $labels.sink }} in {{ . }}{{ end }}"
          description: If tailrace_buffered_bytes stays high, the sink is what limits it.

      - alert: TailraceDeadLetters
        expr: tailrace_dead_letters > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.index }}{{ with $labels.sink }} in {{ . }}{{ end }} refused {{ $value }} documents"
          description: "`tailrace dead-letters list` gives the reasons. Mend them, and run `tailrace dead-letters retry`."

      - alert: TailraceIndexDiffers
        expr: tailrace_index_problems > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.index }}{{ with $labels.sink }} in {{ . }}{{ end }} is known to differ from its tables"
          description: "`tailrace status` gives the cause and the remedy."

      - alert: TailraceAuditFoundDifferences
        expr: increase(tailrace_audit_differences_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "An audit found wrong documents in {{ $labels.index }}{{ with $labels.sink }} in {{ . }}{{ end }}"
          description: The log has examples. Look for writes that bypass the source's log, or another writer of the index.

      # This suits a daily audit: it fires three days after the last proof, or two days after an index is new.
      - alert: TailraceAuditOverdue
        expr: time() - tailrace_audit_completed_timestamp_seconds > 24 * 3600
        for: 2d
        labels: {severity: warning}
        annotations:
          summary: "No audit has proved {{ $labels.index }}{{ with $labels.sink }} in {{ . }}{{ end }} right for days"
          description: "`tailrace status` shows whether the index differs, or its audit is slow or cannot go on."

      - alert: TailracePaused
        expr: count without (index) (tailrace_paused == 1)
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has had paused indices{{ with $labels.sink }} in {{ . }}{{ end }} for an hour"
          description: "They fall behind, and the lag does not show it. `tailrace resume` ends the pause."

      - alert: TailraceJobFailed
        expr: tailrace_jobs{state="failed"} > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "A job on {{ $labels.instance }} waits for an operator"
          description: "`tailrace status` says why."

      - alert: TailraceRetrying
        expr: rate(tailrace_retries_total[10m]) > 0.1 * sum without (action) (rate(tailrace_documents_total[10m]))
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} sends over a tenth of its actions again{{ with $labels.sink }} in {{ . }}{{ end }}"
          description: The sink is overloaded. Lower sink.concurrency or sink.max_batch_bytes, or give it more capacity.
