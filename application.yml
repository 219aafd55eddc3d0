# Ballast's settings, with their defaults. Override one with a flag (--server.port=9000), an environment
# variable (SERVER_PORT=9000) or a file named application.yml in the working directory.

ballast:
  # Holds the H2 store, unless spring.datasource.url is set.
  data-dir: data
  # Lets a server start on an empty database beside an H2 store that was never moved, or on H2 after a move.
  start-empty: false
  security:
    # With no operator token the server is open, and listens on loopback only. Tokens have 16 characters or more. Set
    # them by variable: BALLAST_SECURITY_OPERATOR_TOKEN and BALLAST_SECURITY_READ_ONLY_TOKEN.
    operator-token: ""
    read-only-token: ""
    # More operator tokens go under `operators`, by the name that events show: BALLAST_SECURITY_OPERATORS_ONCALL.
    # Lets an open server listen on any address.
    allow-anonymous: false
    # Host names, beside loopback's, that an open server answers to.
    allowed-hosts: []
    # How long a browser stays signed in to the console.
    sign-in-lifetime: 12h
  limits:
    # The largest request body, counted after gunzip. Routes that carry no loads, placements or results take less.
    body-size: 128MB
    # The longest that ?wait= may ask for.
    longest-wait: 5m
    # Long polls held at once by one replica.
    waiters: 20000
    # Requests for one feature of one job that may wait for their body, their turn, memory or their commit, and for how long.
    queue: 16384
    queue-time: 60s
    # Jobs that the store keeps.
    jobs: 10000
  retention:
    # Events kept for each job.
    events: 10000
    # How long an Idempotency-Key is remembered.
    idempotency-keys: 24h
    # A job that has ended is deleted after this long without an event, unless it sets expireAfter. 0s keeps it.
    ended-jobs: 0s
  # What PUT /jobs/{job}/experts leaves out. A job keeps the values that it was declared with.
  experts:
    # An automatic trigger needs this many tokens for the mean expert. With 1000, noise is about 3% of an expert's load.
    min-tokens-per-expert: 1000
    # An automatic trigger is skipped unless the balance would rise by this much.
    min-gain: 0.02
    # The pause before an automatic trigger, after the last one or the last rearrangement.
    cool-down: 5m
    # How long after a window's first report silent ranks are waited for.
    report-deadline: 2m
    # How long ranks have to stage, and then to confirm the switch.
    stage-deadline: 10m
    switch-deadline: 5m
    # Rearrangements kept for each job, besides the one that made the live placement.
    history: 200
    # The most plans that this server makes at once for its jobs. Others wait their turn.
    plans-at-once: 2
  observed:
    # Under OBSERVED delivery a change counts as dropped, and is offered again, once both of these have passed:
    # this many rounds of reports that still lack it, and this long since it was last offered.
    resend-rounds: 3
    resend-after: 2s
  plans:
    # Plans without a job that one replica makes at once, each on one thread.
    at-once: 2
  roster:
    # Names that one roster keeps, spares and members that have gone included.
    members: 16384
    # Unless a roster declares its own: how long to wait for more workers once the minimum has come,
    last-call: 60s
    # and how long a member may be silent.
    lease: 60s
  paddle:
    # Serves only Paddle's launcher and Gloo store, on server.address and without TLS. 0 is any free port, -1 none.
    port: 8090
  federation:
    # Clients that one job may register.
    max-clients: 250000
    # The latest rounds of a job whose assignments are kept. A round's own figures stay for good.
    kept-rounds: 1000
  binding:
    # Hosts kept for operators. A new one replaces the one that has been silent longest.
    hosts: 20000
    # Reported bindings kept for each host, newest first.
    bindings-per-host: 256
    # How long a host is kept after its last report.
    retention: 30d

server:
  address: 127.0.0.1
  port: 8080
  tomcat:
    # Above the waiter limit, so that health probes still connect when every waiter is taken.
    max-connections: 24000
    accept-count: 4096
    max-keep-alive-requests: -1
    # How long a client may be silent in the middle of a request or a reply, and between two requests.
    connection-timeout: 20s
    keep-alive-timeout: 60s

spring:
  application.name: ballast
  main.banner-mode: "off"
  datasource:
    # Set url (jdbc:postgresql://host/database), username and password to use PostgreSQL.
    hikari:
      maximum-pool-size: 24
      connection-timeout: 3000
  jpa:
    open-in-view: false
    hibernate.ddl-auto: none
    properties.hibernate:
      jdbc.batch_size: 100
      order_inserts: true
      order_updates: true
  task.scheduling.pool.size: 4
  # A page that fails halfway must be an error, and not look whole.
  thymeleaf.servlet.produce-partial-output-while-processing: false
  mvc:
    formcontent.filter.enabled: false
    publish-request-handled-events: false

management:
  endpoints.web.exposure.include: health,prometheus
  endpoint.health.probes.enabled: true
  # Readiness means that a write can commit. Liveness fails only for what a restart would cure.
  endpoint.health.group.readiness.include: readinessState,db
  endpoint.health.group.liveness.include: livenessState,progress

logging.level:
  root: warn
  dev.ballast: info
  org.flywaydb: error
  # A failed statement is retried or reported by whoever ran it.
  org.hibernate.orm.jdbc.error: error
  # A database outage is logged once, not for each connection and transaction.
  com.zaxxer.hikari: error
  org.springframework.transaction.support.TransactionTemplate: "off"
