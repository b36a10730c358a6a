# Create the Secret as docs/operating/deploying.md shows, edit the image, countersign.yaml and policy.yaml, and run: kubectl apply -k .
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [workload.yaml]
images:
  - {name: countersign, newName: countersign, newTag: REPLACEME}
configMapGenerator:
  # Settings are read at the start, so a change gets a new name and replaces the pods.
  - name: countersign-settings
    files: [countersign.yaml]
  # The policy is reloaded in place. Pods see a change at different moments; its `revision` keeps it from going back.
  - name: countersign-policy
    files: [policy.yaml]
    options: {disableNameSuffixHash: true}
