apiVersion: apps/v1
kind: Deployment
metadata:
  name: caplv-controller
  namespace: caplv-system
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: caplv
      app.kubernetes.io/component: controller
  template:
    metadata:
      labels:
        app.kubernetes.io/component: controller
    spec:
      serviceAccountName: caplv-controller
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: manager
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
            - controller
            - --leader-elect
            - --base-image-cache-dir=/var/cache/caplv
            - --base-image-cache-size=8Gi
            - --health-probe-bind-address=:8081
            - --metrics-bind-address=:8080
            - --logging-format=json
          ports:
            - {name: health, containerPort: 8081}
            - {name: metrics, containerPort: 8080}
          # docs/limits.md says what these rest on.
          resources:
            requests: {cpu: 50m, memory: 128Mi, ephemeral-storage: 8Gi}
            limits: {memory: 1Gi}
          volumeMounts:
            - {name: cache, mountPath: /var/cache/caplv}
      volumes:
        - name: cache
          emptyDir: {}
