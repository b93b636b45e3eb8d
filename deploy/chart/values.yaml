# docs/kubernetes.md says how to make the image and the secrets.

image:
  # Required: no image is published.
  repository: ""
  # Empty: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

postgres:
  # Required: a secret with the postgres:// URL.
  secret: ""
  key: url
  # Another key of that secret, with the server's CA. The URL must then have sslrootcert=/etc/worldmesh/postgres/ca.pem.
  caKey: ""

keys:
  # Each role's folder from `worldmesh certs` is the secret PREFIX-ROLE. Empty: the release's name and "-keys".
  secretPrefix: ""

tls:
  # A kubernetes.io/tls secret for the names of the login servers and the gateways. Empty: development mode.
  secret: ""

# worldmesh.toml, as in {world: {tick_hz: 30}}. The chart sets addresses, ports, keys and the store by itself.
config:
  log:
    format: json

map:
  # Any volume source, as in {configMap: {name: town}}, and the map's path in it.
  volume: {}
  file: ""

scripts:
  # Any volume source, with Luau scripts in it.
  volume: {}

ports:
  master: 7400
  admin: 7401
  link: 7402
  metrics: 7403
  login: 7404
  # UDP and TCP. It is also the port that clients dial.
  gateway: 7000

admin:
  # "::" for pods with IPv6. `kubectl port-forward` needs one of the two.
  bind: 0.0.0.0

# A role drains for up to 20 s, and then waits up to 20 s for the store.
terminationGracePeriodSeconds: 60

# Each role also takes nodeSelector, tolerations, affinity, podAnnotations and priorityClassName.
# A role works on one thread. A CPU limit would stall its ticks, so none is set.
nodeMaster:
  replicas: 2
  resources:
    requests: {cpu: 250m, memory: 128Mi}

node:
  replicas: 4
  resources:
    requests: {cpu: "1", memory: 256Mi}
  # Follows worldmesh_cluster_nodes_wanted, which an adapter must serve as an external metric.
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 16
    # Labels that pick this release's series, if the adapter has those of several.
    matchLabels: {}

objectServer:
  replicas: 2
  resources:
    requests: {cpu: 500m, memory: 256Mi}

gateway:
  replicas: 2
  resources:
    requests: {cpu: "1", memory: 256Mi}
  # hostPort: at its machine's address, so one gateway to a machine. LoadBalancer: a service for each gateway.
  expose: hostPort
  # What clients dial. It may use $(HOST_IP), $(NODE_NAME) and $(POD_NAME). Empty: $(HOST_IP), with hostPort.
  publicHost: ""
  serviceAnnotations: {}

login:
  replicas: 2
  resources:
    requests: {cpu: 250m, memory: 128Mi}
  # The name at which players reach the service. Required, unless there are no replicas.
  publicHost: ""
  service:
    type: LoadBalancer
    # 0: 443 with tls.secret, or else 80.
    port: 0
    annotations: {}

# Only with a map.
mapServer:
  replicas: 2
  resources:
    requests: {cpu: 500m, memory: 256Mi}

# For the Prometheus Operator.
podMonitor:
  enabled: false
  labels: {}
