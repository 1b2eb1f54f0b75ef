{{- if .Values.agent.enabled }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: volumes-agent
spec:
  selector:
    matchLabels: {app: volumes-agent}
  template:
    metadata:
      labels: {app: volumes-agent}
    spec:
      nodeSelector:
        kubernetes.io/os: linux
        {{- with .Values.agent.nodeSelector }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      tolerations:
        - operator: Exists
      containers:
        - name: agent
          image: {{ .Values.image }}
{{- end }}
