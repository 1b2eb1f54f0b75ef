apiVersion: apps/v1
kind: Deployment
metadata:
  name: volumes-controller
spec:
  selector:
    matchLabels: {app: volumes-controller}
  template:
    metadata:
      labels: {app: volumes-controller}
    spec:
      nodeSelector:
        kubernetes.io/os: linux
        {{- if .Values.controller.runOnMaster }}
        node-role.kubernetes.io/master: ""
        {{- end }}
        {{- with .Values.controller.nodeSelector }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- if .Values.controller.runOnControlPlane }}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: node-role.kubernetes.io/control-plane, operator: Exists}
              - matchExpressions:
                  - {key: node-role.kubernetes.io/master, operator: Exists}
      {{- end }}
      tolerations: {{- toYaml .Values.controller.tolerations | nindent 8 }}
      containers:
        - name: controller
          image: {{ .Values.image }}
