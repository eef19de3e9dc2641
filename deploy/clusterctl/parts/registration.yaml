nodeRegistration:
#if flatcar
  name: $${CAPLV_HOSTNAME}
  kubeletExtraArgs:
    - name: provider-id
      value: $${CAPLV_PROVIDER_ID}
#else
  name: "{{ ds.meta_data.local_hostname }}"
  kubeletExtraArgs:
    - name: provider-id
      value: "{{ ds.meta_data.provider_id }}"
#end
