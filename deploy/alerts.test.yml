# promtool test rules deploy/alerts.test.yml
# Each alert fires for the job `sick`, and not for `well`, which comes close.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: a standby alone is no leader
    interval: 1m
    input_series:
      - {series: 'worldmesh_build_info{job="sick"}', values: 1x9}
      - {series: 'worldmesh_leader{job="sick"}', values: 0x9}
      - {series: 'worldmesh_build_info{job="well"}', values: 1x9}
      - {series: 'worldmesh_leader{job="well"}', values: 1 1 0 1x6}
    alert_rule_test:
      - eval_time: 2m
        alertname: WorldmeshNoLeader
        exp_alerts:
          - exp_labels: {job: sick, severity: critical}
            exp_annotations:
              summary: No master leads sick, so no one can log in. Check the masters and the store.

  - name: a cluster that has vanished has no leader
    interval: 1m
    input_series:
      - {series: 'worldmesh_build_info{job="sick"}', values: 1 1 stale}
      - {series: 'worldmesh_leader{job="sick"}', values: 1 1 stale}
    alert_rule_test:
      - {eval_time: 1m, alertname: WorldmeshNoLeader, exp_alerts: []}
      - eval_time: 30m
        alertname: WorldmeshNoLeader
        exp_alerts:
          - exp_labels: {job: sick, severity: critical}
            exp_annotations:
              summary: No master leads sick, so no one can log in. Check the masters and the store.

  - name: only a role that was there is missed
    interval: 1m
    input_series:
      - {series: 'worldmesh_leader{job="sick"}', values: 1x9}
      - {series: 'worldmesh_build_info{job="sick", role="login"}', values: 1 1 stale}
      - {series: 'worldmesh_cluster_processes{job="sick", role="login", state="up"}', values: 1 1 0x7}
      - {series: 'worldmesh_leader{job="well"}', values: 1x9}
      - {series: 'worldmesh_cluster_processes{job="well", role="login", state="up"}', values: 0x9}
      - {series: 'worldmesh_build_info{job="well", role="node"}', values: 1x9}
      - {series: 'worldmesh_cluster_processes{job="well", role="node", state="up"}', values: 1x9}
    alert_rule_test:
      - {eval_time: 1m, alertname: WorldmeshRoleMissing, exp_alerts: []}
      - eval_time: 5m
        alertname: WorldmeshRoleMissing
        exp_alerts:
          - exp_labels: {job: sick, role: login, severity: critical}
            exp_annotations:
              summary: No login is up in sick.

  - name: silence counts only while a master leads
    interval: 1m
    input_series:
      - {series: 'worldmesh_leader{job="sick"}', values: 1x9}
      - {series: 'worldmesh_master_silence_seconds{job="sick", instance="a"}', values: 0+60x9}
      - {series: 'worldmesh_leader{job="well"}', values: 0x9}
      - {series: 'worldmesh_master_silence_seconds{job="well", instance="a"}', values: 0+60x9}
    alert_rule_test:
      - eval_time: 3m
        alertname: WorldmeshCutOff
        exp_alerts:
          - exp_labels: {job: sick, instance: a, severity: warning}
            exp_annotations:
              summary: a does not hear the leading master. Check the network between them.

  - name: a short drain is no cause
    interval: 1m
    input_series:
      - {series: 'worldmesh_ready{job="sick", instance="a"}', values: 0x9}
      - {series: 'worldmesh_ready{job="well", instance="a"}', values: 1x4 0x4}
    alert_rule_test:
      - eval_time: 6m
        alertname: WorldmeshNotReady
        exp_alerts:
          - exp_labels: {job: sick, instance: a, severity: warning}
            exp_annotations:
              summary: a runs and does no work. It has been drained, or cannot join.

  - name: three deaths count, also across a new master's reset
    interval: 1m
    input_series:
      - {series: 'worldmesh_cluster_deaths_total{job="sick"}', values: 0x9 1 2 0 1x6}
      - {series: 'worldmesh_cluster_deaths_total{job="well"}', values: 5x9 6 7x8}
    alert_rule_test:
      - eval_time: 18m
        alertname: WorldmeshProcessesDying
        exp_alerts:
          - exp_labels: {job: sick, severity: warning}
            exp_annotations:
              summary: Processes of sick keep dying. The dashboard's events say which.

  - name: a spike that the balancer cures is no overload
    interval: 1m
    input_series:
      - {series: 'worldmesh_node_load{job="sick", instance="a"}', values: 0.9x9}
      - {series: 'worldmesh_node_load{job="well", instance="a"}', values: 0.3 0.3 0.3 0.95 0.3}
    alert_rule_test:
      - eval_time: 3m
        alertname: WorldmeshNodeOverloaded
        exp_alerts:
          - exp_labels: {job: sick, instance: a, severity: warning}
            exp_annotations:
              summary: a needs 90% of each tick. See `worldmesh balancer plan`.

  - name: one stall is not steady skipping
    interval: 1m
    input_series:
      - {series: 'worldmesh_node_skipped_ticks_total{job="sick", instance="a"}', values: 0+30000x9}
      - {series: 'worldmesh_node_bodies{job="sick", instance="a"}', values: 100x9}
      - {series: 'worldmesh_node_skipped_ticks_total{job="well", instance="a"}', values: 0+300x4 30000+300x4}
      - {series: 'worldmesh_node_bodies{job="well", instance="a"}', values: 100x9}
    alert_rule_test:
      - eval_time: 5m
        alertname: WorldmeshTicksSkipped
        exp_alerts:
          - exp_labels: {job: sick, instance: a, severity: critical}
            exp_annotations:
              summary: a skips ticks, and its players feel it. It has too much load or too little CPU.

  - name: a draining node is not counted
    interval: 1m
    input_series:
      - {series: 'worldmesh_cluster_nodes_wanted{job="sick"}', values: 5x15}
      - {series: 'worldmesh_cluster_processes{job="sick", role="node", state="up"}', values: 4x15}
      - {series: 'worldmesh_cluster_processes{job="sick", role="node", state="draining"}', values: 5x15}
      - {series: 'worldmesh_cluster_nodes_wanted{job="well"}', values: 4x15}
      - {series: 'worldmesh_cluster_processes{job="well", role="node", state="up"}', values: 4x15}
    alert_rule_test:
      - eval_time: 11m
        alertname: WorldmeshNeedsNodes
        exp_alerts:
          - exp_labels: {job: sick, severity: warning}
            exp_annotations:
              summary: sick wants 5 nodes, and has fewer.

  - name: a pause is forgotten after half an hour
    interval: 1m
    input_series:
      - {series: 'worldmesh_cluster_balancer_paused{job="sick"}', values: 1x40}
      - {series: 'worldmesh_cluster_balancer_paused{job="well"}', values: 0x10 1x30}
    alert_rule_test:
      - eval_time: 31m
        alertname: WorldmeshBalancerPaused
        exp_alerts:
          - exp_labels: {job: sick, severity: warning}
            exp_annotations:
              summary: The balancer of sick is still paused. See `worldmesh balancer resume`.

  - name: a queue that empties is no cause
    interval: 1m
    input_series:
      - {series: 'worldmesh_cluster_queued{job="sick"}', values: 40x15}
      - {series: 'worldmesh_cluster_queued{job="well"}', values: 900x5 0 900x9}
    alert_rule_test:
      - eval_time: 11m
        alertname: WorldmeshPlayersQueued
        exp_alerts:
          - exp_labels: {job: sick, severity: warning}
            exp_annotations:
              summary: 40 players wait for a seat in sick.

  - name: one failed hook is no cause
    interval: 1m
    input_series:
      - {series: 'worldmesh_hook_failures_total{job="sick", instance="a"}', values: 0+1x15}
      - {series: 'worldmesh_hook_failures_total{job="well", instance="a"}', values: 0x6 1x8}
    alert_rule_test:
      - eval_time: 7m
        alertname: WorldmeshHooksFailing
        exp_alerts:
          - exp_labels: {job: sick, severity: warning}
            exp_annotations:
              summary: The game's hooks keep failing in sick. The logs name the entity and the error.

  - name: a moment's slowing is no cause
    interval: 1m
    input_series:
      - {series: 'worldmesh_node_pace{job="sick", instance="a"}', values: 0.7x9}
      - {series: 'worldmesh_node_pace{job="well", instance="a"}', values: 1x4 0.5 1x4}
    alert_rule_test:
      - eval_time: 7m
        alertname: WorldmeshNodeSlowed
        exp_alerts:
          - exp_labels: {job: sick, instance: a, severity: critical}
            exp_annotations:
              summary: a has slowed its time to 70%. It has too much load or too little CPU.

  - name: admission that opens now and then is no cause
    interval: 1m
    input_series:
      - {series: 'worldmesh_cluster_admission_closed{job="sick"}', values: 1x15}
      - {series: 'worldmesh_cluster_admission_closed{job="well"}', values: 1x5 0 1x9}
    alert_rule_test:
      - eval_time: 11m
        alertname: WorldmeshAdmissionClosed
        exp_alerts:
          - exp_labels: {job: sick, severity: warning}
            exp_annotations:
              summary: sick has let no new player in for 10 minutes. See `worldmesh status`.

  - name: a database's quick failover is no cause
    interval: 1m
    input_series:
      - {series: 'worldmesh_cluster_store_available{job="sick"}', values: 1 0x8}
      - {series: 'worldmesh_cluster_store_available{job="well"}', values: 1 1 0 1x6}
    alert_rule_test:
      - eval_time: 2m
        alertname: WorldmeshStoreUnavailable
        exp_alerts:
          - exp_labels: {job: sick, severity: critical}
            exp_annotations:
              summary: sick cannot use its store, so nothing is saved. Check the database and the network to it.

  - name: growth counts across a change of leader, and not while the store is small
    interval: 1m
    input_series:
      - {series: 'worldmesh_cluster_store_bytes{job="sick", instance="a"}', values: 1073741824x300 stale}
      - {series: 'worldmesh_cluster_store_bytes{job="sick", instance="b"}', values: _x301 2147483648x1300}
      - {series: 'worldmesh_cluster_store_bytes{job="well"}', values: 10737418240x300 15032385536x1300}
      - {series: 'worldmesh_cluster_store_bytes{job="small"}', values: 1000000x300 900000000x1300}
    alert_rule_test:
      - eval_time: 25h
        alertname: WorldmeshStoreGrowing
        exp_alerts:
          - exp_labels: {job: sick, severity: warning}
            exp_annotations:
              summary: The store of sick has grown by over half in a day, to 2GiB. Check its disk and `store.audit_days`.

  - name: hooks that are soon taken up again are no cause
    interval: 1m
    input_series:
      - {series: 'worldmesh_cluster_set_aside_hooks{job="sick"}', values: 1x9}
      - {series: 'worldmesh_cluster_set_aside_hooks{job="well"}', values: 2x4 0x4}
    alert_rule_test:
      - eval_time: 6m
        alertname: WorldmeshHooksSetAside
        exp_alerts:
          - exp_labels: {job: sick, severity: warning}
            exp_annotations:
              summary: sick has set hooks aside. See `GET /api/v1/hooks`, fix them, and run `worldmesh reload`.

  - name: mail that is soon taken up again is no cause
    interval: 1m
    input_series:
      - {series: 'worldmesh_cluster_set_aside_mail{job="sick"}', values: 3x9}
      - {series: 'worldmesh_cluster_set_aside_mail{job="well"}', values: 3x4 0x4}
    alert_rule_test:
      - eval_time: 6m
        alertname: WorldmeshMailSetAside
        exp_alerts:
          - exp_labels: {job: sick, severity: warning}
            exp_annotations:
              summary: sick has set mail aside. See `GET /api/v1/mail?state=set_aside`, fix its hook, and run `worldmesh reload`.
