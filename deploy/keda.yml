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
        # Page views a second: the top of the 90% range for the next five minutes.
        query: max(pagecast_forecast_views{site="default", horizon_seconds="300", bound="high"}) / 300
        threshold: "50" # what one replica can serve
    - type: cpu
      metricType: Utilization
      metadata:
        value: "70"
