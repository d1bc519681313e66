# This is apart from infra/kustomize because it needs KServe. docs/kubernetes.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

# That of infra/kustomize, whose ConfigMap and ServiceAccount the pods use.
namespace: kubeflow-user-example-com

images:
  - name: spansweep-serve
    newName: registry.example.com/spansweep-serve
    newTag: 0.1.0

resources:
  - service.yaml

labels:
  - pairs:
      app.kubernetes.io/part-of: spansweep
