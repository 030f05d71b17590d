{{- if .Values.podCIDRs.installCRD }}
{{- $crd := .Files.Get "files/clustercidr.yaml" | fromYaml }}
{{- /* Deleting the CRD would delete every range. */}}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
{{ toYaml $crd }}
{{- end }}
