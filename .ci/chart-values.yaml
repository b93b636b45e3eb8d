# What .ci/chart installs: the defaults, with a map and scripts.
image: {repository: worldmesh}
postgres: {secret: database, caKey: ca.pem}
tls: {secret: public}
map: {volume: {configMap: {name: map}}, file: demo.tmx}
scripts: {volume: {configMap: {name: scripts}}}
login: {publicHost: localhost}
node: {replicas: 2}
# Whole numbers, fractions and booleans must each keep their type. The timeout allows for a busy machine.
config:
  gateway: {max_clients: 1000000}
  balance: {min_load: 0.01, enabled: true}
  network: {death_timeout_ms: 4000}
