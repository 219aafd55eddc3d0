apiVersion: v2
name: ballast
description: A control plane for distributed training and serving
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.30.0-0"
