apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: caplv
spec:
  groups:
    - name: caplv
      rules:
        - alert: CaplvNoLeader
          expr: absent(caplv_leader == 1)
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No caplv controller is reconciling.
            description: No machine is built, restarted or deleted. Read the log of the Deployment caplv-controller.
        - alert: CaplvWebhookDown
          expr: absent(caplv_admission_reviews_total)
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No caplv webhook is running.
            description: No LibvirtMachine can be created. Read the log of the Deployment caplv-webhook.
        - alert: CaplvReviewsUndecided
          expr: sum(increase(caplv_admission_reviews_total{verdict="undecided"}[10m])) > 3
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: The caplv webhook cannot decide on some reviews.
            description: Its log says which read from the API server fails.
        - alert: CaplvCertificateExpiring
          expr: min(caplv_certificate_expiry_timestamp_seconds) - time() < 7 * 86400
          for: 15m
          labels: {severity: critical}
          annotations:
            summary: The caplv webhook's certificate expires within a week.
            description: cert-manager should have renewed it. Describe the Certificate caplv-webhook.
        - alert: CaplvHostsUnavailable
          expr: max by (state) (caplv_hosts{state=~"unreachable|unready"}) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value }} LibvirtHosts are {{ $labels.state }}."
            description: Run `kubectl get libvirthosts -A` for the reasons.
        - alert: CaplvMachinesFailed
          expr: max(caplv_machines{state="failed"}) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value }} LibvirtMachines have a fault that retrying cannot mend."
            description: Run `kubectl get libvirtmachines -A` for the reasons.
        - alert: CaplvMachinesPending
          expr: max(caplv_machines{state="pending"}) > 0 and sum(increase(caplv_provision_seconds_count[1h])) == 0
          for: 1h
          labels: {severity: warning}
          annotations:
            summary: "{{ $value }} LibvirtMachines are waiting, and none was built for an hour."
            description: Run `kubectl get libvirtmachines -A` to see what they wait for.
        - alert: CaplvCleanupStalled
          expr: max(caplv_stalled_cleanups) > 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value }} LibvirtMachines cannot be deleted."
            description: Their VMs may still run. The condition CleanupStalled says why.
        - alert: CaplvReconcilesFailing
          expr: sum by (reconciler) (rate(caplv_reconciles_total{result="error"}[10m])) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Requests of caplv's {{ $labels.reconciler }} reconciler to the API server keep failing.
            description: The controller's log has the API server's answer.
