{{- if and (ne .Values.mode "controller") (or .Values.monitoring.serviceMonitor .Values.monitoring.alerts) }}
{{- fail "monitoring needs mode: controller, as a CronJob serves no metrics" }}
{{- end }}
{{- $labels := merge (dict) .Values.monitoring.labels (include "ipctl.labels" . | fromYaml) }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: ipctl
  namespace: {{ .Release.Namespace }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: ipctl
  endpoints:
    - port: metrics
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: ipctl
  namespace: {{ .Release.Namespace }}
  labels: {{- toYaml $labels | nindent 4 }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
