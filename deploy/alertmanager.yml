# A route for pagecast's alerts. Alertmanager's defaults hold a new alert for 30 s, and one that
# joins a group for 5 minutes, which can use up the whole warning.
route:
  receiver: on-call
  routes:
    - matchers: ['service="pagecast"']
      receiver: on-call
      group_by: [site, subject, page]
      group_wait: 0s
      group_interval: 10s
      repeat_interval: 4h

receivers:
  - name: on-call
    webhook_configs:
      - url: http://127.0.0.1:5001/ # replace with your own receiver
