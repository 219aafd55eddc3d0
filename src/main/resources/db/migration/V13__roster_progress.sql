-- The progress reports of a roster's latest generation. training repeats the small part of document, for readers.
create table roster_progress (
    job        varchar(128) primary key references job (name) on delete cascade,
    generation bigint not null,
    training   varchar not null,
    document   varchar not null
);

-- Generations that have ended: what became of each, and who had which place.
create table roster_generation (
    job     varchar(128) not null references job (name) on delete cascade,
    number  bigint not null,
    summary varchar not null,
    seats   varchar not null,
    primary key (job, number)
);
