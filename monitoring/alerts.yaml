# Alerts for both runtimes. Deployments are told apart by a `namespace` label, where there is one.
# docs/deployment.md says what to do about each.
groups:
  - name: newsvec
    rules:
      # Every worker reports every role's lag, so their reports must not be added up.
      - record: role:newsvec_consumer_lag:max
        expr: max by (namespace, role) (newsvec_consumer_lag)
      - record: namespace:newsvec_rejects:increase1h
        expr: sum by (namespace) (increase(newsvec_rejects_total[1h]))
      - record: namespace:newsvec_articles:increase1h
        expr: sum by (namespace) (increase(newsvec_articles_total[1h]))

      - alert: NewsvecFeedStale
        expr: max by (namespace, feed) (newsvec_feed_stale) == 1
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: The latest news of the feed {{ $labels.feed }} is over 45 minutes old.

      # Work comes in a burst every 15 minutes, and a healthy role clears it before the next.
      - alert: NewsvecLagGrowing
        expr: |
          role:newsvec_consumer_lag:max > role:newsvec_consumer_lag:max offset 20m
          and min_over_time(role:newsvec_consumer_lag:max[20m]) > 0
          unless max by (namespace, role) (max_over_time(newsvec_holdup[20m])) == 0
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

      - alert: NewsvecRoleDown
        expr: max by (namespace, role) (newsvec_workers) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The role {{ $labels.role }} has no worker.

      # A shard that is killed whenever it loads its lanes is seldom absent, and never of use.
      - alert: NewsvecLanesUnheld
        expr: max by (namespace) (newsvec_unheld_lanes) > 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: No shard holds {{ $value }} of the window's lanes, so nothing is matched.

      - alert: NewsvecOutage
        expr: max by (namespace, of) (newsvec_outage) == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Workers cannot reach the {{ $labels.of }}.

      # The alerts above need at least one process to report.
      - alert: NewsvecSilent
        expr: |
          max by (namespace) (max_over_time(newsvec_feed_stale[1d]))
          unless max by (namespace) (newsvec_feed_stale)
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: No process is reporting.
