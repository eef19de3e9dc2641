# Goes beside either way of installing caplv. It needs the Prometheus Operator's CRDs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: caplv-system
resources:
  - scrape.yaml
  - alerts.yaml
configMapGenerator:
  - name: caplv-dashboard
    files: [caplv-dashboard.json=dashboard.json]
    options:
      disableNameSuffixHash: true
      labels:
        grafana_dashboard: "1"
labels:
  - pairs:
      app.kubernetes.io/name: caplv
