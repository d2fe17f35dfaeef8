# Scale a website's Deployment ahead of its traffic. The busier of the two triggers decides,
# and a stale forecast is absent, so CPU alone decides while pagecast has no input.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: website
spec:
  scaleTargetRef:
    name: website
  minReplicaCount: 2
  maxReplicaCount: 40
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring.svc:9090
        # All requests a second, whatever their status, for when a new replica would be serving
        # (scaling.startup_s). For some of several sites, add {site="www.example.org"}.
        query: sum(max by (site) (pagecast_planned_requests_per_second))
        threshold: "50" # what one replica can serve
    - type: cpu
      metricType: Utilization
      metadata:
        value: "70"
