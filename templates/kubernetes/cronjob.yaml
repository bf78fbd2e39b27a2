# One CronJob for each workspace. The volume holds the project, with its .octo folder, and HOME.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: runner-project
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 1Gi
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: runner-project
spec:
  schedule: "* * * * *"
  concurrencyPolicy: Forbid
  # Without a deadline, the controller gives up after 100 missed minutes. The tick catches up by itself.
  startingDeadlineSeconds: 120
  successfulJobsHistoryLimit: 1
  failedJobsHistoryLimit: 3
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
            fsGroup: 1000
            fsGroupChangePolicy: OnRootMismatch
          containers:
            - name: tick
              # Your own image: Python 3.11 or later, this package, and your agent's CLI.
              image: runner:local
              command: [runner, -w, /data/project/.octo, tick]
              env:
                - name: HOME
                  value: /data
              envFrom:
                - secretRef:
                    name: runner-project
                    optional: true
              securityContext:
                allowPrivilegeEscalation: false
              volumeMounts:
                - name: data
                  mountPath: /data
          volumes:
            - name: data
              persistentVolumeClaim:
                claimName: runner-project
