apiVersion: v2
name: ipctl
description: Keeps reserved public IPs and pod CIDRs on the right Kubernetes nodes
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
home: https://github.com/ipctl/ipctl
keywords: [floating-ip, static-ip, failover, pod-cidr]
