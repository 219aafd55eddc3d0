-- The replica that a rearrangement is for, under ENGINE delivery.
alter table rearrangement add column replica varchar(128);

create table engine_replica (
    job      varchar(128) not null references job (name) on delete cascade,
    replica  int not null,
    document varchar not null,
    primary key (job, replica)
);

-- What a replica held at its last cycle. Apart from the row above, as each cycle reads all of those.
create table engine_placement (
    job        varchar(128) not null references job (name) on delete cascade,
    replica    int not null,
    ranks      int not null,
    nodes      int not null,
    dead_ranks varchar not null,
    placement  bytea not null,
    primary key (job, replica)
);

-- In shadow mode: what it would hold if it had followed Ballast.
create table shadow_placement (
    job        varchar(128) not null references job (name) on delete cascade,
    replica    int not null,
    ranks      int not null,
    nodes      int not null,
    dead_ranks varchar not null,
    placement  bytea not null,
    primary key (job, replica)
);

-- A job's sample of single tokens: 16-bit expert ids as [token][layer][pick], for the layers that have experts.
create table expert_routing (
    job     varchar(128) not null references job (name) on delete cascade,
    number  int not null,
    layers  int not null,
    picks   int not null,
    batch   int not null,
    experts bytea not null,
    primary key (job, number)
);
