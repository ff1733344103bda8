# Checks one node through AMD's device plugin. The Job fails unless the verdict is PASS.
# It has not been run on a cluster.
apiVersion: batch/v1
kind: Job
metadata: {name: sdmabench-node07}
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 300
  template:
    spec:
      nodeName: node07
      restartPolicy: Never
      securityContext: {supplementalGroups: [992]}  # the group of the node's /dev/kfd
      containers:
        - name: check
          image: YOUR-IMAGE-WITH-SDMABENCH
          command: [sdmabench, check, --all-engines, --expect-gpus, "8"]
          resources: {limits: {amd.com/gpu: 8}}
