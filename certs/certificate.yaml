# A CA of its own outlives the serving certificate. With a self-signed one, each renewal would
# change the injected caBundle before the kubelet has brought the new pair to the pods.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: caplv-selfsigned
  namespace: caplv-system
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: caplv-ca
  namespace: caplv-system
spec:
  isCA: true
  commonName: caplv-ca
  secretName: caplv-ca
  duration: 87600h
  privateKey:
    algorithm: ECDSA
    # Certificates signed before the CA's renewal stay trusted after it.
    rotationPolicy: Never
  issuerRef:
    kind: Issuer
    name: caplv-selfsigned
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: caplv-ca
  namespace: caplv-system
spec:
  ca:
    secretName: caplv-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: caplv-webhook
  namespace: caplv-system
spec:
  dnsNames:
    - caplv-webhook.caplv-system.svc
    - caplv-webhook.caplv-system.svc.cluster.local
  secretName: caplv-webhook-cert
  privateKey:
    algorithm: ECDSA
    rotationPolicy: Always
  issuerRef:
    kind: Issuer
    name: caplv-ca
