apiVersion: v1
kind: Service
metadata:
  name: caplv-metrics
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: caplv
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: caplv
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: caplv
  endpoints:
    - port: metrics
      interval: 30s
