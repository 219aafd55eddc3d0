create table federation (
    job              varchar(128) primary key references job (name) on delete cascade,
    settings         varchar not null,
    state            varchar(16) not null,
    end_reason       varchar,
    round            int not null,
    completed_rounds int not null,
    empty_rounds     int not null,
    registered       int not null,
    pacer            varchar not null
);

create table federation_round (
    job                 varchar(128) not null references job (name) on delete cascade,
    number              int not null,
    state               varchar(16) not null,
    target              int,
    places              int not null,
    quorum              int not null,
    chosen              int not null,
    training            int not null,
    counted             int not null,
    dropped             int not null,
    late                int not null,
    samples             bigint not null,
    loss_sum            double precision not null,
    loss_weight         double precision not null,
    accuracy_sum        double precision not null,
    accuracy_weight     double precision not null,
    utility_sum         double precision not null,
    utility_weight      double precision not null,
    evaluation_loss     double precision,
    evaluation_accuracy double precision,
    rationale           varchar,
    opened_at           timestamp with time zone not null,
    closed_at           timestamp with time zone,
    primary key (job, number)
);

-- A declared or measured figure that is not known is 0. online_since is in epoch milliseconds.
create table federation_client (
    job                   varchar(128) not null references job (name) on delete cascade,
    id                    varchar(128) not null,
    device_type           varchar,
    compute_capacity      double precision not null,
    bandwidth             double precision not null,
    samples               int not null,
    labels                varchar not null,
    admitted              boolean not null,
    state                 varchar(16) not null,
    state_round           int not null,
    last_round            int not null,
    counted               int not null,
    reported_samples      int not null,
    online_since          bigint not null,
    online_millis         bigint not null,
    departures            int not null,
    chosen                int not null,
    reports               int not null,
    waiting_since         int not null,
    reported_round        int not null,
    loss                  double precision not null,
    loss_rms              double precision not null,
    seconds_per_iteration double precision not null,
    primary key (job, id)
);
create index federation_client_eligible on federation_client (job, state, admitted, last_round, id);

create table federation_assignment (
    job         varchar(128) not null references job (name) on delete cascade,
    round       int not null,
    client      varchar(128) not null,
    state       varchar(16) not null,
    iterations  int not null,
    exploited   boolean not null,
    reason      varchar not null,
    assigned_at timestamp with time zone not null,
    result      varchar,
    primary key (job, round, client)
);
