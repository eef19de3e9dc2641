apiVersion: v1
kind: Service
metadata:
  name: caplv-webhook
  namespace: caplv-system
spec:
  selector:
    app.kubernetes.io/name: caplv
    app.kubernetes.io/component: webhook
  ports:
    - {name: https, port: 443, targetPort: https}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: caplv-webhook
  namespace: caplv-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: caplv
      app.kubernetes.io/component: webhook
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: caplv-webhook
  namespace: caplv-system
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: caplv
      app.kubernetes.io/component: webhook
  template:
    metadata:
      labels:
        app.kubernetes.io/component: webhook
    spec:
      serviceAccountName: caplv-webhook
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/component: webhook
      containers:
        - name: webhook
          image: localhost/caplv:0.1.0
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          livenessProbe:
            httpGet: {path: /healthz, port: health}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
          args:
            - webhook
            - --webhook-port=9443
            - --webhook-cert-path=/etc/caplv/tls
            - --health-probe-bind-address=:8081
            - --metrics-bind-address=:8080
            - --logging-format=json
          ports:
            - {name: https, containerPort: 9443}
            - {name: health, containerPort: 8081}
            - {name: metrics, containerPort: 8080}
          # docs/limits.md says what these rest on.
          resources:
            requests: {cpu: 20m, memory: 64Mi}
            limits: {memory: 512Mi}
          lifecycle:
            # Reviews keep arriving until every API server has seen this pod leave the Service.
            preStop:
              sleep: {seconds: 5}
          volumeMounts:
            - {name: tls, mountPath: /etc/caplv/tls, readOnly: true}
      volumes:
        - name: tls
          secret:
            secretName: caplv-webhook-cert
