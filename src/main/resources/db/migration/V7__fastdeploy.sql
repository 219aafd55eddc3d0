create table fastdeploy_link (
    job             varchar(128) primary key references job (name) on delete cascade,
    settings        varchar not null,
    credentials     varchar not null,
    visit           varchar(36) not null,
    status          varchar(16) not null,
    clear_requested boolean not null,
    switch_released boolean not null,
    round           varchar
);

-- counters holds the last snapshot: the layers of each tensor-parallel rank, one rank after another.
create table fastdeploy_instance (
    job          varchar(128) not null references job (name) on delete cascade,
    address      varchar(300) not null,
    counters     bytea not null,
    counted_at   timestamp with time zone,
    load_results varchar not null,
    fault        varchar,
    primary key (job, address)
);
