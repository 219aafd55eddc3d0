# Prometheus rules for a scrape job named ballast. The chart narrows them to its own release.
# Every replica reports the same gauges, so they are merged with max. Counters are each replica's own, and are summed.
groups:
  - name: ballast.server
    rules:
      - alert: BallastDown
        expr: absent(up{job="ballast"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of Ballast answers. Nothing can start, resize or rebalance.
      - alert: BallastRequestsFailing
        expr: |
          sum(rate(http_server_requests_seconds_count{job="ballast", status=~"5.."}[5m]))
            / sum(rate(http_server_requests_seconds_count{job="ballast"}[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests fail. Check the database first."
      - alert: BallastAtALimit
        expr: sum(rate(http_server_requests_seconds_count{job="ballast", status="429"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Ballast keeps answering 429. Each reply names the limit.
      - alert: BallastPlansDropped
        expr: sum(rate(ballast_experts_plans_dropped_total{job="ballast"}[10m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Plans keep being dropped for want of heap. Give Ballast more memory or cores.
  - name: ballast.jobs
    rules:
      - alert: BallastRearrangementSlow
        # FastDeploy reloads every expert from disk, and allows itself 25 minutes. An engine confirms only with its next cycle.
        expr: |
          max by (ballast_job) (
            ballast_experts_in_flight_seconds{job="ballast", delivery!~"FASTDEPLOY|ENGINE"} > 240
            or ballast_experts_in_flight_seconds{job="ballast", delivery="FASTDEPLOY"} > 1500
          )
        labels: {severity: warning}
        annotations:
          summary: "A rearrangement of {{ $labels.ballast_job }} is waiting for ranks. Its status names them."
      - alert: BallastRearrangementFailed
        # increase() cannot see the step with which a series begins.
        expr: |
          sum by (ballast_job) (
            increase(ballast_experts_rearrangements_total{job="ballast", outcome="FAILED"}[15m]) > 0
            or (ballast_experts_rearrangements_total{job="ballast", outcome="FAILED"} > 0
              unless ballast_experts_rearrangements_total{job="ballast", outcome="FAILED"} offset 15m)
          )
        labels: {severity: warning}
        annotations:
          summary: "A rearrangement of {{ $labels.ballast_job }} failed. The job's events say why."
      - alert: BallastRanksSilent
        expr: |
          max by (ballast_job) (ballast_experts_missing_ranks{job="ballast"}) > 0
            and sum by (ballast_job) (rate(ballast_experts_reports_total{job="ballast"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} ranks of {{ $labels.ballast_job }} report no load while the others do."
      - alert: BallastExpertsUnbalanced
        expr: max by (ballast_job) (ballast_experts_balance{job="ballast"}) < 0.7
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "The balance of {{ $labels.ballast_job }} stays low. A dry run shows what a rearrangement would gain."
      - alert: BallastReplicasInTrouble
        expr: max by (ballast_job) (ballast_experts_replicas_troubled{job="ballast"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} replicas of {{ $labels.ballast_job }} are silent, refused or ignoring their plans. `ballast replicas` names them."
      - alert: BallastSlowerThanTheEngine
        # A trial's figures stay until the next one, so this speaks only for the hour after its verdict.
        expr: |
          max by (ballast_job) (ballast_experts_trial_speedup_high{job="ballast"}) < 1
            and max by (ballast_job) (ballast_experts_trial_speedup_low{job="ballast"}) < 0.99
            and max by (ballast_job) (ballast_experts_trial_running{job="ballast"}) == 0
            and max by (ballast_job) (max_over_time(ballast_experts_trial_running{job="ballast"}[1h])) == 1
        labels: {severity: warning}
        annotations:
          summary: "A trial found Ballast slower on {{ $labels.ballast_job }}, and the engines' own balancers have taken over."
      - alert: BallastRosterWaiting
        expr: max by (ballast_job) (ballast_roster_waiting_seconds{job="ballast"}) > 300
        labels: {severity: warning}
        annotations:
          summary: "Members of {{ $labels.ballast_job }} are waiting for others. Its roster names who is missing."
      - alert: BallastRunFailed
        expr: max by (ballast_job) (ballast_roster_outcome{job="ballast", outcome="failed"}) == 1
        labels: {severity: warning}
        annotations:
          summary: "The run of {{ $labels.ballast_job }} has failed. Its roster names the member and has its last lines."
      - alert: BallastCrashLoop
        expr: max by (ballast_job) (ballast_roster_recent_failures{job="ballast"}) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.ballast_job }} has failed {{ $value }} times within an hour."
      - alert: BallastTrainingHung
        expr: max by (ballast_job) (ballast_roster_hung{job="ballast"}) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.ballast_job }} hangs, and nothing has restarted it. Its roster names the member."
      - alert: BallastRoundsBelowQuorum
        expr: |
          max by (ballast_job) (ballast_federation_empty_rounds{job="ballast"}) >= 2
            unless max by (ballast_job) (ballast_federation_state{job="ballast", state=~"finished|failed"}) == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} rounds of {{ $labels.ballast_job }} in a row closed below the quorum."
      - alert: BallastFederationFailed
        expr: max by (ballast_job) (ballast_federation_state{job="ballast", state="failed"}) == 1
        labels: {severity: warning}
        annotations:
          summary: "The federation of {{ $labels.ballast_job }} has failed. The job's events say why."
