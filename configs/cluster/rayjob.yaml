# kubectl apply -f rayjob.yaml, with KubeRay 1.6 or later. Fill in the image, and a volume claim
# that is ReadWriteMany.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: rad
spec:
  entrypoint: rad train out=/shared/runs/first preset=gpu workers=16 grpo.clips=512
  # The job is submitted from within the head's pod, so the dashboard can stay on loopback.
  submissionMode: SidecarMode
  shutdownAfterJobFinishes: true
  backoffLimit: 3  # a retry resumes the run
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: {mode: token}
    enableInTreeAutoscaling: true
    headGroupSpec:
      rayStartParams: {dashboard-host: 127.0.0.1, num-cpus: "0", disable-usage-stats: "true"}
      template:
        spec:
          securityContext: &user {fsGroup: 1000}
          containers:
            - name: head
              image: &image registry.example.com/rad:0.1.0
              resources:
                limits: {cpu: "8", memory: 32Gi, nvidia.com/gpu: "1"}
              volumeMounts: &mounts [{name: shared, mountPath: /shared}]
          volumes: &volumes [{name: shared, persistentVolumeClaim: {claimName: rad}}]
    workerGroupSpecs:
      - groupName: rollouts
        minReplicas: 0
        maxReplicas: 64
        rayStartParams: {disable-usage-stats: "true"}
        template:
          spec:
            securityContext: *user
            containers:
              - name: worker
                image: *image
                resources:
                  limits: {cpu: "8", memory: 12Gi}
                volumeMounts: *mounts
            volumes: *volumes
