-- One layer of a job with OBSERVED delivery. Reports rewrite it, so it is kept small.
create table observed_layer (
    job           varchar(128) not null references job (name) on delete cascade,
    layer         int not null,
    -- A matrix of one row: the expert in each slot, as the ranks last reported.
    held          bytea not null,
    -- Tokens since the layer was last planned: a row for each rank in mode A2A, and otherwise their sum.
    traffic       bytea not null,
    -- A bit for each rank that has reported in the open round, and how far that round has come.
    reported      bytea not null,
    rounds        bigint not null,
    opened_at     timestamp with time zone not null,
    reported_at   timestamp with time zone not null,
    -- The cool-down runs from here.
    quiet_since   timestamp with time zone,
    -- What the ranks were told to hold. Without a rearrangement, they may still have it staged.
    target        bytea,
    rearrangement bigint,
    confirmed     bytea not null,
    attempts      int not null,
    offer_serial  bigint not null,
    offer_round   bigint not null,
    offered_at    timestamp with time zone,
    primary key (job, layer)
);
create index observed_layer_by_rearrangement on observed_layer (rearrangement);
