-- A job's trials. The latest has the number 0, and the earlier ones their ids.
create table trial (
    job      varchar(128) not null references job (name) on delete cascade,
    number   bigint not null,
    document varchar not null,
    primary key (job, number)
);

-- Each replica's part in the latest trial.
create table trial_participant (
    job      varchar(128) not null references job (name) on delete cascade,
    replica  bigint not null,
    document varchar not null,
    primary key (job, replica)
);
