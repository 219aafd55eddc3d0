-- The live placement's slots, which may be a replica's. Where this is null, a rank has as many as the job declared.
alter table expert_job add column slots int;

-- A dispatch table is a matrix with a row for each layer and expert: the slot of each sender, or one slot for all.
alter table expert_placement add column dispatch_table bytea;
alter table engine_placement add column dispatch_table bytea;
alter table shadow_placement add column dispatch_table bytea;
alter table rearrangement_plan add column from_dispatch_table bytea;
alter table rearrangement_plan add column to_dispatch_table bytea;

alter table rearrangement add column undone_by bigint;
alter table rearrangement add column pinned boolean not null default false;
update rearrangement set undone_by = (
    select max(back.id) from rearrangement back
    where back.job = rearrangement.job and back.rollback_of = rearrangement.id
        and back.state in ('STAGING', 'SWITCHING', 'DONE'))
where id in (select rollback_of from rearrangement);

alter table expert_routing add column sampled_at timestamp with time zone not null default current_timestamp;

-- What is known of replicas by name, whether or not they have a row: their modes and their refusals.
create table engine_fleet (
    job      varchar(128) not null references job (name) on delete cascade,
    number   int not null,
    document varchar not null,
    primary key (job, number)
);

-- The latest plan for each state that replicas are in. The matrices are apart, as most answers need none.
create table shared_plan (
    job      varchar(128) not null references job (name) on delete cascade,
    state    bigint not null,
    document varchar not null,
    primary key (job, state)
);

create table shared_placement (
    job            varchar(128) not null references job (name) on delete cascade,
    state          bigint not null,
    ranks          int not null,
    nodes          int not null,
    dead_ranks     varchar not null,
    placement      bytea not null,
    dispatch_table bytea,
    primary key (job, state)
);
