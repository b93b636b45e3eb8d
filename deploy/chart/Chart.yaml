apiVersion: v2
name: worldmesh
description: A server cluster for seamless game worlds
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
