# Every write that caplv's accounts ask for, whether or not it changes anything.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: Metadata
    userGroups: [system:serviceaccounts:caplv-system]
    verbs: [create, update, patch, delete, deletecollection]
