podCIDRs:
  enabled: true
