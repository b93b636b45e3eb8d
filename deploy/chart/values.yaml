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
  # A kubernetes.io/tls secret for the names of the login servers and the gateways.
  # Login servers need it, unless config.login.proxies or login.plainHttp is set.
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
  # UDP and TCP.
  gateway: 7000

# The admin endpoint stays on each master's loopback, for `kubectl exec` and `kubectl port-forward`, unless tlsSecret or
# plainHttp opens it to other pods.
admin:
  # A kubernetes.io/tls secret for RELEASE-node-master.NAMESPACE.svc.cluster.local and for *. before that name.
  # It needs tls.secret too, and makes the masters a StatefulSet.
  tlsSecret: ""
  # True states that the pod network protects the admin token, as a mesh with mutual TLS does.
  plainHttp: false
  # Where it listens once it is open: "::" for pods with IPv6.
  bind: 0.0.0.0

# The kubelet's, for the masters' full names.
clusterDomain: cluster.local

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
  # hostPort: at its machine's address, so one gateway to a machine.
  # NodePort: at its machine's address, on a port of its own. LoadBalancer: a load balancer for each gateway.
  expose: hostPort
  # What clients dial. It may use $(HOST_IP), $(NODE_NAME) and $(POD_NAME). Empty: $(HOST_IP).
  publicHost: ""
  # The port that clients dial. 0: ports.gateway. With NodePort it is the first gateway's, and 0 is 30700.
  publicPort: 0
  serviceAnnotations: {}

login:
  replicas: 2
  resources:
    requests: {cpu: 250m, memory: 128Mi}
  # The name at which players reach the service. Required, unless there are no replicas.
  publicHost: ""
  # The port at which they reach it. 0: 443 behind proxies, or else the service's.
  publicPort: 0
  # True states that the network, or something before the service, protects passwords in plain HTTP.
  plainHttp: false
  service:
    type: LoadBalancer
    # 0: 443 with tls.secret, or else 80.
    port: 0
    # 0: Kubernetes picks one.
    nodePort: 0
    annotations: {}

# A game in which no space has a map needs none.
mapServer:
  replicas: 2
  resources:
    requests: {cpu: 500m, memory: 256Mi}

# Before an upgrade replaces anything, a job asks the leading master whether the new image's build fits the running
# cluster. It has the masters' keys, nodeSelector, tolerations, node affinity and priorityClassName.
buildCheck:
  enabled: true
  resources:
    requests: {cpu: 100m, memory: 128Mi}
  podAnnotations: {}

# For the Prometheus Operator.
podMonitor:
  enabled: false
  labels: {}
