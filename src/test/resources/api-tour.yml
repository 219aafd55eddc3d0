# The groups and operations of Swagger UI, in the order that it shows them, and their examples. Every route stands here.
# Sent from top to bottom on a new server, the requests take each feature from start to end, as ApiTourTest checks.
# Swagger UI shows a route once, so its requests stand together, each with a title. Deadlines are long enough for a person.
# Generated clients name their classes by the groups, so a released route stays in its group.

- name: Jobs
  description: Create, follow and delete a job. Declaring any feature below creates its job too
  requests:
    - send: PUT /jobs/example
      body: {description: "DeepSeek-V3 prefill, 32 ranks", labels: {team: search}}
    - send: GET /jobs
    - send: GET /jobs/example
    - send: GET /jobs/example/events
    - send: GET /jobs/example/events/feed
    - send: GET /events
    - send: DELETE /jobs/example

- name: Plans
  description: Plan a placement of experts from loads alone, with no job
  requests:
    - send: POST /plans
      body: {loads: [[900, 700, 100, 50, 40, 30, 20, 10]], ranks: 4, slots: 12}

- name: Experts
  description: >-
    Balance a mixture-of-experts model. The job `example` gets a dry run, which is applied and which its two ranks stage
    and switch to. Then the job `relayed` takes a change from a relay. Rearrangements are numbered over all jobs, so on
    a server that has had others, use the `id` of your own replies
  requests:
    - send: PUT /jobs/example/experts
      title: Ranks that take instructions
      body: {layers: 2, experts: 8, ranks: 2, slots: 10, trigger: MANUAL, stageDeadline: 1h, switchDeadline: 1h}
    - send: PUT /jobs/relayed/experts
      title: Ranks behind a relay, as in MindIE-SD
      body: {layers: 1, experts: 4, ranks: 2, slots: 4, trigger: MANUAL, stageDeadline: 1h, delivery: OBSERVED}
    - send: PUT /jobs/decode/experts
      title: A live engine
      body: {layers: 1, experts: 4, ranks: 2, slots: 4, minTokens: 1000, stageDeadline: 1h, delivery: ENGINE}
    - send: PUT /jobs/fastdeploy/experts
      title: FastDeploy
      body: {layers: 2, experts: 8, ranks: 4, slots: 12, coolDown: 0s, delivery: FASTDEPLOY}
    - send: PUT /jobs/example/experts/ranks/0
      title: Rank 0 has started
      body: {incarnation: 7f3a9c, placementVersion: 1}
    - send: PUT /jobs/example/experts/ranks/1
      title: Rank 1 has started
      body: {incarnation: b2c4d8, placementVersion: 1}
    - send: POST /jobs/example/experts/loads
      title: The sum over all ranks
      body: {counts: [[900, 700, 100, 50, 40, 30, 20, 10], [10, 20, 30, 40, 50, 100, 700, 900]]}
    - send: POST /jobs/relayed/experts/loads
      title: Rank 0 behind the relay
      body: {rank: 0, counts: [[450, 350, 50, 150]], held: [[0, 1]]}
    - send: POST /jobs/relayed/experts/loads
      title: Rank 1 behind the relay
      body: {rank: 1, counts: [[450, 350, 50, 150]], held: [[2, 3]]}
    - send: POST /jobs/example/experts/loads/files
      body: [[900, 700, 100, 50, 40, 30, 20, 10], [10, 20, 30, 40, 50, 100, 700, 900]]
    - send: GET /jobs/example/experts/loads
    - send: POST /jobs/example/experts/rearrangements
      title: A dry run, to apply below
      body: {dryRun: true}
    - send: POST /jobs/relayed/experts/rearrangements
      title: Start at once
      body: {}
    - send: GET /jobs/example/experts/rearrangements/1
    - send: GET /jobs/example/experts/rearrangements/1/plan
    - send: POST /jobs/example/experts/rearrangements/1/apply
    - send: GET /jobs/example/experts/ranks/0/instruction
    - send: POST /jobs/example/experts/rearrangements/1/acks
      title: Rank 0 has staged
      body: {rank: 0, phase: STAGED, step: 1200}
    - send: POST /jobs/example/experts/rearrangements/1/acks
      title: Rank 1 has staged, which commits
      body: {rank: 1, phase: STAGED, step: 1200}
    - send: POST /jobs/example/experts/rearrangements/1/acks
      title: Rank 0 has switched
      body: {rank: 0, phase: SWITCHED}
    - send: POST /jobs/example/experts/rearrangements/1/acks
      title: Rank 1 has switched, which ends it
      body: {rank: 1, phase: SWITCHED}
    - send: GET /jobs/example/experts/rearrangements/1/acks
    - send: GET /jobs/example/experts
    - send: GET /jobs/example/experts/placement
    - send: GET /jobs/example/experts/placement/file?format=sglang
    - send: GET /jobs/example/experts/rearrangements/1/file
    - send: POST /jobs/example/experts/pause
    - send: POST /jobs/example/experts/rearrangements/1/rollback
    # The rollback, which is the server's third rearrangement.
    - send: POST /jobs/example/experts/rearrangements/3/cancel
    - send: POST /jobs/example/experts/resume
    - send: GET /jobs/example/experts/rearrangements
    - send: POST /jobs/example/experts/routing?batch=2
      body: [[[0, 1], [6, 7]], [[0, 2], [5, 7]]]
    - send: GET /jobs/example/experts/routing
    - send: DELETE /jobs/example/experts/routing
    - send: GET /jobs/relayed/experts/offers
    - send: POST /jobs/relayed/experts/loads/batch
      body:
        reports:
          - {rank: 0, sequence: 1, counts: [[450, 350, 50, 150]], held: [[0, 2]]}
          - {rank: 1, sequence: 1, counts: [[450, 350, 50, 150]], held: [[1, 3]]}
    - send: GET /jobs/relayed/experts/layers

- name: Live engines
  description: >-
    What the plug-ins for vLLM, SGLang and vllm-ascend call. The job `decode` was declared under Experts
  requests:
    - send: PUT /jobs/decode/experts/replicas/decode-0/cycles/1
      title: Ask for a better placement
      body: {incarnation: 7f3a9c, placement: [[0, 1, 2, 3]], counts: [[900, 700, 100, 300]]}
    - send: PUT /jobs/decode/experts/replicas/decode-0/cycles/2
      title: Show that the engine holds it
      body: {incarnation: 7f3a9c, placement: [[0, 2, 1, 3]], counts: [[900, 700, 100, 300]]}
    - send: GET /jobs/decode/experts/replicas
    - send: PUT /jobs/decode/experts/replicas/decode-1/start
      title: Get a placement to start on
      body: {ranks: 2, slots: 4}
    - send: GET /jobs/decode/experts/replicas/decode-0
    - send: POST /jobs/decode/experts/trials
      body: {timeLimit: 12h}
    - send: GET /jobs/decode/experts/trials
    - send: GET /jobs/decode/experts/trials/1
    - send: POST /jobs/decode/experts/trials/1/cancel
    - send: POST /jobs/decode/experts/replicas/decode-0/rollback
    - send: PUT /jobs/decode/experts/replicas/decode-0
      title: Leave one replica to its own balancer
      body: {shadow: true}
    - send: PATCH /jobs/decode/experts
      title: Hand all replicas back to their own balancers
      body: {shadow: true}
    - send: GET /jobs/decode/experts/fleet
    - send: DELETE /jobs/decode/experts/replicas/decode-0
    - send: DELETE /jobs/decode/experts/replicas/decode-1

- name: FastDeploy
  description: >-
    Drive an unmodified FastDeploy. This group needs a running deployment, so give your own addresses and password, and
    its shape where the job `fastdeploy` is declared under Experts. Release the switch once `switchHeld` is true
  requests:
    - send: PUT /jobs/fastdeploy/experts/fastdeploy
      body: {instances: ["127.0.0.1:8180", "127.0.0.1:8181"], user: eplb, password: secret, safetensors: true, role: PREFILL, holdSwitch: true}
    - send: GET /jobs/fastdeploy/experts/fastdeploy/statistics
    - send: GET /jobs/fastdeploy/experts/fastdeploy
    - send: POST /jobs/fastdeploy/experts/fastdeploy/switch
    - send: POST /jobs/fastdeploy/experts/fastdeploy/clear

- name: Roles
  description: >-
    Give workers their ranks. Two workers and a spare form a generation and add up their numbers. A failure, a regroup,
    a cordon and a resize each start another, and then the workers finish
  requests:
    - send: PUT /jobs/example/roster
      body: {mode: COLLECTIVE, minWorkers: 2, maxWorkers: 2, lease: 1h, hangTimeout: 1h}
    - send: PUT /jobs/example/roster/members/worker-0
      title: The first worker
      body: {role: WORKER, endpoint: "192.0.2.11:6170"}
    - send: PUT /jobs/example/roster/members/worker-1
      title: The second, which forms generation 1
      body: {role: WORKER, endpoint: "192.0.2.12:6170"}
    - send: PUT /jobs/example/roster/members/worker-2
      title: A spare
      body: {role: WORKER, endpoint: "192.0.2.13:6170"}
    - send: GET /jobs/example/roster/members/worker-0
    - send: GET /jobs/example/roster/members/worker-0/env
    - send: POST /jobs/example/roster/members/worker-0/heartbeat
      body: {step: 120, busySeconds: 31.5}
    - send: GET /jobs/example/roster
    - send: GET /jobs/example/roster/members
    - send: PUT /jobs/example/roster/collectives/epoch-3/members/worker-0
      title: The first worker's numbers
      body: {generation: 1, operation: ALL_REDUCE, reduce: SUM, value: [500, 0.5], timeout: 1h}
    - send: PUT /jobs/example/roster/collectives/epoch-3/members/worker-1
      title: The second worker's numbers
      body: {generation: 1, operation: ALL_REDUCE, reduce: SUM, value: [300, 0.25], timeout: 1h}
    - send: GET /jobs/example/roster/collectives/epoch-3?generation=1
    - send: GET /jobs/example/roster/collectives
    - send: POST /jobs/example/roster/members/worker-0/checks
      body: {passed: true}
    - send: POST /jobs/example/roster/members/worker-0/stacks
      body: {stacks: 'File "train.py", line 52 in next_batch'}
    - send: POST /jobs/example/roster/members/worker-0/drain
      body: {generation: 1, step: 121}
    - send: POST /jobs/example/roster/members/worker-0/failures
      body: {generation: 1, exitStatus: 1, lastLines: "RuntimeError: CUDA out of memory"}
    - send: POST /jobs/example/roster/regroup
      body: {generation: 2, reason: the batch size has changed}
    - send: PUT /jobs/example/roster/cordons/192.0.2.12
    - send: DELETE /jobs/example/roster/cordons/192.0.2.12
    - send: POST /jobs/example/roster/resize
      body: {minWorkers: 3, maxWorkers: 3}
    - send: PATCH /jobs/example/roster
      body: {lease: 2h}
    - send: GET /jobs/example/roster/generations
    - send: GET /jobs/example/roster/generations/5/ranks
    - send: GET /jobs/example/roster/incidents
    - send: POST /jobs/example/roster/members/worker-2/preemption
      body: {}
    - send: DELETE /jobs/example/roster/members/worker-0?exitStatus=0
      title: The first worker has finished
    - send: DELETE /jobs/example/roster/members/worker-1?exitStatus=0
      title: The second has finished
    - send: DELETE /jobs/example/roster/members/worker-2?exitStatus=0
      title: The third has finished
    - send: POST /jobs/example/roster/close
      body: {generation: 5, stayClosed: true}
    - send: POST /jobs/example/roster/reopen
    - send: POST /roles/resolve
      body:
        collective: false
        env:
          TRAINING_ROLE: PSERVER
          POD_IP: 192.0.2.11
          PADDLE_PORT: "6170"
          PADDLE_PSERVERS_IP_PORT_LIST: 192.0.2.11:6170,192.0.2.12:6170
          PADDLE_TRAINERS_NUM: "2"

- name: Federation
  description: >-
    Declare and steer federated rounds. The job `flower` runs a round here, for a framework that knows its own clients.
    The job `example` goes on in the next two groups
  requests:
    - send: PUT /jobs/example/federation
      title: Clients that register, and an aggregator
      body: {clientsPerRound: 1, rounds: 1, awaitModel: true, roundDeadline: 1h, clientLease: 1h, modelDeadline: 1h}
    - send: PUT /jobs/flower/federation
      title: A framework that knows its clients
      body: {driver: FRAMEWORK, clientsPerRound: 2, rounds: 100, roundDeadline: 1h}
    - send: PATCH /jobs/flower/federation
      body: {roundDeadline: 2h}
    - send: POST /jobs/flower/federation/rounds
      body: {candidates: [a, b, c], count: 2, info: {a: {samples: 500}, b: {samples: 300}, c: {samples: 0}}}
    - send: POST /jobs/flower/federation/results
      body: {results: {a: {round: 1, loss: 0.4, samples: 500, seconds: 12.5}}}
    - send: POST /jobs/flower/federation/rounds/1/close
    - send: PUT /jobs/flower/federation/rounds/1/evaluation
      body: {loss: 0.52, accuracy: 0.78}
    - send: GET /jobs/flower/federation
    - send: GET /jobs/flower/federation/rounds
    - send: GET /jobs/flower/federation/rounds/1
    - send: GET /jobs/flower/federation/rounds/1/assignments
    - send: GET /jobs/flower/federation/participation
    - send: POST /jobs/flower/federation/pause
    - send: POST /jobs/flower/federation/resume
      body: {rounds: 200}
    - send: POST /jobs/flower/federation/finish

- name: Federated clients
  description: What the clients of a federation call. One client trains in the round of the job `example`
  requests:
    - send: PUT /jobs/example/federation/clients/phone-1
      body: {deviceType: Android, computeCapacity: 10, bandwidth: 100, samples: 500, labels: {site: north}}
    - send: GET /jobs/example/federation/clients/phone-1/strategy
    - send: POST /jobs/example/federation/clients/phone-1/heartbeat
    - send: POST /jobs/example/federation/clients/phone-1/results
      body: {round: 1, loss: 0.4, accuracy: 0.81, samples: 500, seconds: 12.5}
    - send: GET /jobs/example/federation/clients/phone-1
    - send: GET /jobs/example/federation/clients
    - send: POST /jobs/example/federation/clients/phone-1/leave

- name: Federated models
  description: What the aggregator of a federation calls. Publishing the round's model finishes the job `example`
  requests:
    - send: PUT /jobs/example/federation/aggregation
    - send: GET /jobs/example/federation/aggregation
    - send: GET /jobs/example/federation/rounds/1/updates
    - send: PUT /jobs/example/federation/rounds/1/model
      body: {uri: "s3://models/keyboard/round-1.npz"}

- name: Hosts
  description: Allot a host's cores to its devices, and record what its processes are bound to
  requests:
    - send: PUT /hosts/node-1
      body:
        outputs:
          - |2
                  NPU0  NPU1  CPU Affinity
            NPU0  X     HCCS  0-23
            NPU1  HCCS  X     0-23
        layout: {online: 0-47, sockets: [0-47], nodes: [{id: 0, cpus: 0-23}, {id: 1, cpus: 24-47}]}
        process: {env: {LOCAL_RANK: "1"}}
    - send: PUT /hosts/node-1/bindings/rank-1
      body: {pid: 4242, job: example, devices: [1], cpus: 24-47}
    - send: GET /hosts/node-1
    - send: GET /hosts
    - send: DELETE /hosts/node-1

- name: Tokens
  description: Issue and revoke tokens that reach one job only
  requests:
    - send: POST /jobs/example/tokens
      body: {description: trainers}
    - send: GET /jobs/example/tokens
    - send: DELETE /jobs/example/tokens/1

- name: Administration
  description: Look after the server itself
  requests:
    - send: GET /admin/backup
