# Alerts for both runtimes. Deployments are told apart by a `namespace` label, where there is one.
# docs/deployment.md says what to do about each.
groups:
  - name: newsvec
    rules:
      # Every copy of a role reports the whole role's lag, so the copies must not be added up.
      - record: role:newsvec_consumer_lag:max
        expr: max by (namespace, role) (newsvec_consumer_lag)
      - record: namespace:newsvec_rejects:increase1h
        expr: sum by (namespace) (increase(newsvec_rejects_total[1h]))
      - record: namespace:newsvec_articles:increase1h
        expr: sum by (namespace) (increase(newsvec_articles_total[1h]))

      - alert: NewsvecFeedStale
        expr: max by (namespace) (newsvec_feed_stale) == 1
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: The latest published news is over 45 minutes old.

      # Work comes in a burst every 15 minutes, and a healthy role clears it before the next.
      - alert: NewsvecLagGrowing
        expr: |
          role:newsvec_consumer_lag:max > role:newsvec_consumer_lag:max offset 20m
          and min_over_time(role:newsvec_consumer_lag:max[20m]) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Work is piling up for the role {{ $labels.role }}.

      - alert: NewsvecRejectsRising
        expr: |
          namespace:newsvec_rejects:increase1h > 20
          and namespace:newsvec_rejects:increase1h > 0.02 * namespace:newsvec_articles:increase1h
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: In the last hour there were over 2 rejects for every 100 articles.

      # The alerts above need a worker to report. One that never reached its servers has no lag.
      - alert: NewsvecRoleSilent
        expr: max_over_time(role:newsvec_consumer_lag:max[1d]) unless role:newsvec_consumer_lag:max
        for: 20m
        labels:
          severity: critical
        annotations:
          summary: No copy of the role {{ $labels.role }} is reporting.
