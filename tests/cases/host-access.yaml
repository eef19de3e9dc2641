- name: no pin
  host: {hostKeyFingerprint: null}
  warnings: {spec.hostKeyFingerprint: the controller will not log in}
- name: a whole line of ssh-keygen's output
  host: {hostKeyFingerprint: "256 SHA256:LPJNul+wow4m6DsqxbninhsWHlwfp0JecwQzYpOLmCQ root@hv (ED25519)"}
  errors: {spec.hostKeyFingerprint: 'did you mean "SHA256:LPJNul+wow4m6DsqxbninhsWHlwfp0JecwQzYpOLmCQ"?'}
- name: a pin that was cut short
  host: {hostKeyFingerprint: "SHA256:LPJNul+wow4m6Dsq"}
  errors: {spec.hostKeyFingerprint: "write SHA256: and 43 characters"}
- name: a private key for a pin
  host: {hostKeyFingerprint: "-----BEGIN OPENSSH PRIVATE KEY----- swordfish"}
  errors: {spec.hostKeyFingerprint: holds a private key}
  hides: swordfish
- name: a Secret of another namespace
  host: {secretRef: {namespace: kube-system}}
  errors: {spec.secretRef.namespace: '"kube-system" is another namespace'}
- name: a Secret that cannot exist
  host: {secretRef: {name: SSH_Key}}
  errors: {spec.secretRef.name: 'did you mean "ssh-key"?'}
- name: a jump host
  host:
    jumpHost: {address: "hop@gate.test:2200", hostKeyFingerprint: "SHA256:LPJNul+wow4m6DsqxbninhsWHlwfp0JecwQzYpOLmCQ"}
- name: every field of a jump host wrong at once
  host:
    jumpHost:
      address: "hop:swordfish@gate.test"
      hostKeyFingerprint: "MD5:00:11"
      secretRef: {name: gate, namespace: kube-system}
  errors:
    spec.jumpHost.address: holds a password
    spec.jumpHost.hostKeyFingerprint: is not a SHA256 fingerprint
    spec.jumpHost.secretRef.namespace: is another namespace
  hides: swordfish
- name: a URL for a jump host
  host:
    jumpHost: {address: "ssh://gate.test", hostKeyFingerprint: "SHA256:LPJNul+wow4m6DsqxbninhsWHlwfp0JecwQzYpOLmCQ"}
  errors: {spec.jumpHost.address: "write [user@]host[:port]"}
