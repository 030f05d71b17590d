{{- if eq .Values.mode "cronjob" }}
apiVersion: batch/v1
kind: CronJob
metadata:
  name: ipctl
  namespace: {{ .Release.Namespace }}
  labels: {{- include "ipctl.labels" . | nindent 4 }}
spec:
  schedule: {{ quote .Values.cronjob.schedule }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # The next run is the retry.
      backoffLimit: 0
      # Past reconcile's own timeout, so that only a pod that never starts is cut short.
      activeDeadlineSeconds: 2400
      template: {{- include "ipctl.pod" . | nindent 8 }}
{{- end }}
