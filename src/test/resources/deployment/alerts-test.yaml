# For `promtool test rules`. Each case has a healthy series that must stay quiet.
rule_files: [../../../../helm/files/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="ballast", instance="a"}', values: 0x20}
      - {series: 'up{job="ballast", instance="b"}', values: 1x9 0x10}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 9m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{alertname="BallastDown"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'up{job="ballast"}', values: 1x40}
      - {series: 'http_server_requests_seconds_count{job="ballast", status="200"}', values: 0+100x40}
      - {series: 'http_server_requests_seconds_count{job="ballast", status="503"}', values: 0+1x20 20+20x20}
      - {series: 'http_server_requests_seconds_count{job="ballast", status="429"}', values: 3x20 3+1x20}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 20m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="BallastRequestsFailing"}', value: 1}
          - {labels: '{alertname="BallastAtALimit"}', value: 1}
  - interval: 1m
    input_series:
      - {series: 'up{job="ballast"}', values: 1x40}
      - {series: 'ballast_experts_in_flight_seconds{job="ballast", ballast_job="slow", instance="a"}', values: 0+60x40}
      - {series: 'ballast_experts_in_flight_seconds{job="ballast", ballast_job="slow", instance="b"}', values: 0+60x40}
      - {series: 'ballast_experts_in_flight_seconds{job="ballast", ballast_job="reloading", delivery="FASTDEPLOY"}', values: 0+30x40}
      - {series: 'ballast_experts_in_flight_seconds{job="ballast", ballast_job="idle", delivery="ENGINE"}', values: 0+60x40}
      - {series: 'ballast_experts_in_flight_seconds{job="ballast", ballast_job="well"}', values: 20x40}
      - {series: 'ballast_experts_rearrangements_total{job="ballast", ballast_job="first", outcome="FAILED"}', values: _x35 1x5}
      - {series: 'ballast_experts_rearrangements_total{job="ballast", ballast_job="again", outcome="FAILED"}', values: 1x35 2x5}
      - {series: 'ballast_experts_rearrangements_total{job="ballast", ballast_job="well", outcome="FAILED"}', values: 1x40}
      - {series: 'ballast_experts_rearrangements_total{job="ballast", ballast_job="new", outcome="FAILED"}', values: _x35 0x5}
      - {series: 'ballast_experts_missing_ranks{job="ballast", ballast_job="silent"}', values: 1x40}
      - {series: 'ballast_experts_reports_total{job="ballast", ballast_job="silent"}', values: 0+31x40}
      - {series: 'ballast_experts_missing_ranks{job="ballast", ballast_job="stopped"}', values: 32x40}
      - {series: 'ballast_experts_reports_total{job="ballast", ballast_job="stopped"}', values: 500x40}
      - {series: 'ballast_experts_balance{job="ballast", ballast_job="skewed"}', values: 0.5x40}
      - {series: 'ballast_experts_balance{job="ballast", ballast_job="well"}', values: 0.9x40}
      - {series: 'ballast_roster_waiting_seconds{job="ballast", ballast_job="short"}', values: 0+60x40}
      - {series: 'ballast_roster_waiting_seconds{job="ballast", ballast_job="well"}', values: 0x40}
      - {series: 'ballast_roster_outcome{job="ballast", ballast_job="broken", outcome="failed"}', values: 1x40}
      - {series: 'ballast_roster_outcome{job="ballast", ballast_job="well", outcome="succeeded"}', values: 1x40}
      - {series: 'ballast_roster_outcome{job="ballast", ballast_job="well", outcome="failed"}', values: 0x40}
      - {series: 'ballast_roster_recent_failures{job="ballast", ballast_job="looping"}', values: 3x40}
      - {series: 'ballast_roster_recent_failures{job="ballast", ballast_job="well"}', values: 2x40}
      - {series: 'ballast_roster_hung{job="ballast", ballast_job="stuck"}', values: 1x40}
      - {series: 'ballast_roster_hung{job="ballast", ballast_job="well"}', values: 0x39 1}
      - {series: 'ballast_federation_empty_rounds{job="ballast", ballast_job="thin"}', values: 2x40}
      - {series: 'ballast_federation_state{job="ballast", ballast_job="thin", state="failed"}', values: 0x40}
      - {series: 'ballast_federation_empty_rounds{job="ballast", ballast_job="over"}', values: 5x40}
      - {series: 'ballast_federation_state{job="ballast", ballast_job="over", state="failed"}', values: 1x40}
    promql_expr_test:
      - expr: count by (alertname, ballast_job) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="BallastRearrangementSlow", ballast_job="slow"}', value: 1}
          - {labels: '{alertname="BallastRearrangementFailed", ballast_job="first"}', value: 1}
          - {labels: '{alertname="BallastRearrangementFailed", ballast_job="again"}', value: 1}
          - {labels: '{alertname="BallastRanksSilent", ballast_job="silent"}', value: 1}
          - {labels: '{alertname="BallastExpertsUnbalanced", ballast_job="skewed"}', value: 1}
          - {labels: '{alertname="BallastRosterWaiting", ballast_job="short"}', value: 1}
          - {labels: '{alertname="BallastRunFailed", ballast_job="broken"}', value: 1}
          - {labels: '{alertname="BallastCrashLoop", ballast_job="looping"}', value: 1}
          - {labels: '{alertname="BallastTrainingHung", ballast_job="stuck"}', value: 1}
          - {labels: '{alertname="BallastRoundsBelowQuorum", ballast_job="thin"}', value: 1}
          - {labels: '{alertname="BallastFederationFailed", ballast_job="over"}', value: 1}
  - interval: 1m
    input_series:
      - {series: 'up{job="ballast"}', values: 1x100}
      - {series: 'ballast_experts_plans_dropped_total{job="ballast"}', values: 0+1x40 40x60}
      - {series: 'ballast_experts_replicas_troubled{job="ballast", ballast_job="silent"}', values: 1x40 0x60}
      - {series: 'ballast_experts_replicas_troubled{job="ballast", ballast_job="well"}', values: 0x37 1x2 0x60}
      - {series: 'ballast_experts_trial_running{job="ballast", ballast_job="slower"}', values: 1x30 0x70}
      - {series: 'ballast_experts_trial_speedup_low{job="ballast", ballast_job="slower"}', values: 0.92x100}
      - {series: 'ballast_experts_trial_speedup_high{job="ballast", ballast_job="slower"}', values: 1.01x30 0.98x70}
      - {series: 'ballast_experts_trial_running{job="ballast", ballast_job="level"}', values: 1x30 0x70}
      - {series: 'ballast_experts_trial_speedup_low{job="ballast", ballast_job="level"}', values: 0.992x100}
      - {series: 'ballast_experts_trial_speedup_high{job="ballast", ballast_job="level"}', values: 0.999x100}
    promql_expr_test:
      - expr: count by (alertname, ballast_job) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="BallastPlansDropped"}', value: 1}
          - {labels: '{alertname="BallastReplicasInTrouble", ballast_job="silent"}', value: 1}
          - {labels: '{alertname="BallastSlowerThanTheEngine", ballast_job="slower"}', value: 1}
      - {expr: ALERTS, eval_time: 100m, exp_samples: []}
