# Prometheus alert rules. They take each `job` to be one cluster.
groups:
  - name: worldmesh
    rules:
      # The look back makes it fire also when no process is left to say so.
      - alert: WorldmeshNoLeader
        expr: count by (job) (last_over_time(worldmesh_build_info[1h])) unless count by (job) (worldmesh_leader == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No master leads {{ $labels.job }}, so no one can log in. Check the masters and the store.

      - alert: WorldmeshRoleMissing
        expr: |
          count by (job, role) (last_over_time(worldmesh_build_info{role!="node-master"}[1h]))
            unless count by (job, role) (worldmesh_cluster_processes{state="up"} > 0)
            and on (job) worldmesh_leader == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No {{ $labels.role }} is up in {{ $labels.job }}.

      - alert: WorldmeshCutOff
        expr: worldmesh_master_silence_seconds > 10 and on (job) worldmesh_leader == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not hear the leading master. Check the network between them."

      - alert: WorldmeshNotReady
        expr: worldmesh_ready == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} runs and does no work. It has been drained, or cannot join."

      - alert: WorldmeshProcessesDying
        expr: sum by (job) (increase(worldmesh_cluster_deaths_total[15m])) > 2.5
        labels: {severity: warning}
        annotations:
          summary: Processes of {{ $labels.job }} keep dying. The dashboard's events say which.

      - alert: WorldmeshNodeOverloaded
        expr: worldmesh_node_load > 0.8
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} needs {{ $value | humanizePercentage }} of each tick. See `worldmesh balancer plan`."

      # The counter is of single bodies' ticks, so this is one a second for each body.
      - alert: WorldmeshTicksSkipped
        expr: rate(worldmesh_node_skipped_ticks_total[1m]) > worldmesh_node_bodies
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} skips ticks, and its players feel it. It has too much load or too little CPU."

      - alert: WorldmeshNeedsNodes
        expr: |
          max by (job) (worldmesh_cluster_nodes_wanted)
            > max by (job) (worldmesh_cluster_processes{role="node", state="up"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} wants {{ $value }} nodes, and has fewer."

      - alert: WorldmeshBalancerPaused
        expr: max by (job) (worldmesh_cluster_balancer_paused) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The balancer of {{ $labels.job }} is still paused. See `worldmesh balancer resume`.

      - alert: WorldmeshPlayersQueued
        expr: max by (job) (worldmesh_cluster_queued) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} players wait for a seat in {{ $labels.job }}."

      - alert: WorldmeshHooksFailing
        expr: sum by (job) (rate(worldmesh_hook_failures_total[2m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The game's hooks keep failing in {{ $labels.job }}. The logs name the entity and the error.

      # A mean, since a node at its limit slows down and speeds up by turns.
      - alert: WorldmeshNodeSlowed
        expr: avg_over_time(worldmesh_node_pace[2m]) < 0.95
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has slowed its time to {{ $value | humanizePercentage }}. It has too much load or too little CPU."

      - alert: WorldmeshAdmissionClosed
        expr: max by (job) (worldmesh_cluster_admission_closed) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} has let no new player in for 10 minutes. See `worldmesh status`."

      - alert: WorldmeshStoreUnavailable
        expr: max by (job) (worldmesh_cluster_store_available) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} cannot use its store, so nothing is saved. Check the database and the network to it."

      # The disk's size is unknown here, so this watches growth, once the store is over 1 GiB.
      - alert: WorldmeshStoreGrowing
        expr: |
          max by (job) (worldmesh_cluster_store_bytes) > 2 ^ 30
            > 1.5 * max by (job) (max_over_time(worldmesh_cluster_store_bytes[1h] offset 1d))
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The store of {{ $labels.job }} has grown by over half in a day, to {{ $value | humanize1024 }}B. Check its disk and `store.audit_days`.

      - alert: WorldmeshHooksSetAside
        expr: max by (job) (worldmesh_cluster_set_aside_hooks) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} has set hooks aside. See `GET /api/v1/hooks`, fix them, and run `worldmesh reload`."

      - alert: WorldmeshMailSetAside
        expr: max by (job) (worldmesh_cluster_set_aside_mail) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} has set mail aside. See `GET /api/v1/mail?state=set_aside`, fix its hook, and run `worldmesh reload`."
