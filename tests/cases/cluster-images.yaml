- name: an image from a web server, pinned in capitals
  cluster: {baseImage: {pool: default, volumeName: os.qcow2, source: {type: HTTPS, https: {url: "https://images.test/os.qcow2.gz", sha256: ABABABABABABABABABABABABABABABABABABABABABABABABABABABABABABABAB}}}}
- name: a type without its member
  cluster: {baseImage: {pool: default, volumeName: os.qcow2, source: {type: OCI, https: {url: "https://images.test/os"}}}}
  errors: {spec.baseImage.source.https: needs type "HTTPS", spec.baseImage.source.oci: is required with type OCI}
- name: a path for a volume, and a registry's spelling of a digest
  cluster: {baseImage: {pool: default, volumeName: /images/os, source: {type: HTTPS, https: {url: "https://images.test/os", sha256: "sha256:abababababababababababababababababababababababababababababababab"}}}}
  errors: {spec.baseImage.volumeName: not a path, spec.baseImage.source.https.sha256: 'did you mean "abab'}
- name: plain HTTP with no digest
  cluster: {baseImage: {pool: default, volumeName: os, source: {type: HTTPS, https: {url: "http://images.test/os"}}}}
  errors: {spec.baseImage.source.https.url: "use https://, or set sha256"}
- name: a login in the URL, and another namespace's Secret
  cluster: {baseImage: {pool: default, volumeName: os, source: {type: HTTPS, https: {url: "https://me:swordfish@images.test/os", credentialsSecretRef: {name: login, namespace: kube-system}}}}}
  errors: {spec.baseImage.source.https.url: holds a login, spec.baseImage.source.https.credentialsSecretRef.namespace: is another namespace}
  hides: swordfish
- name: a registry with both insecure switches
  cluster: {baseImage: {pool: default, volumeName: os, source: {type: OCI, oci: {reference: "registry.test:5000/os:1", plainHTTP: true, insecureSkipTLSVerify: true}}}}
  warnings: {spec.baseImage.source.oci.plainHTTP: anyone on the way, spec.baseImage.source.oci.insecureSkipTLSVerify: anyone on the way}
- name: a URL for an OCI reference
  cluster: {baseImage: {pool: default, volumeName: os, source: {type: OCI, oci: {reference: "https://registry.test/os"}}}}
  errors: {spec.baseImage.source.oci.reference: is not an OCI reference}
- name: a URL for an S3 endpoint
  cluster: {baseImage: {pool: default, volumeName: os, source: {type: S3, s3: {endpoint: "https://s3.test/x", bucket: images, key: os, insecure: true}}}}
  errors: {spec.baseImage.source.s3.endpoint: 'did you mean "s3.test"?'}
  warnings: {spec.baseImage.source.s3.insecure: anyone on the way}
- name: a kernel from a registry, with arguments on several lines
  cluster: {bootArtifacts: {kernelArgs: "quiet\r\nroot=/dev/vda1\n", mode: EveryBoot, source: {type: OCI, oci: {reference: "registry.test/boot:1"}}}}
- name: a relative hostPath, an escape in the arguments, and a key that climbs
  cluster: {bootArtifacts: {hostPath: boot, kernelArgs: "quiet\e", source: {type: S3, s3: {endpoint: s3.test, bucket: boot, kernelKey: ../vmlinuz, initramfsKey: initrd}}}}
  errors: {spec.bootArtifacts.hostPath: is not an absolute path, spec.bootArtifacts.kernelArgs: control character, spec.bootArtifacts.source.s3.kernelKey: write the object's key}
